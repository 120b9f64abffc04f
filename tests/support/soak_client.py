"""One client of the soak: what it may do, and which replies are right."""

import asyncio
from contextlib import suppress

import h11

from support.app import assert_cited, id_in
from support.plain_clients import NEW, OLD, HttpCaller, notification, text_of, tool_call

_CUT_OFF = ("[server_stopped]", "[connection_lost] Perplexity Tray")
_STILL_RUNNING = "Not finished yet"
_CANCELLED = "Request cancelled"


class SoakClient:
    """By its number, it uses a bridge, or HTTP in the old or the new revision."""

    def __init__(self, soak, number):
        self._soak, self._chance = soak, soak.chance
        self._bridge = soak.bridges[number % 2] if number % 3 == 0 else None
        self._revision = NEW if number % 3 == 1 else OLD
        self._number = number
        self._http = self._url = None

    async def do_something(self):
        weights = {
            self.answered: 50,
            self.passing_fault: 10,
            self.lasting_fault: 6,
            self.same_question_twice: 6,
            self.batch: 4,
            self.history: 4,
            self.bad_arguments: 4,
            self.hang_up_midway: 8,
            self.cancel_by_message: 7,
            self.cancel_by_tool: 1,
        }
        [action] = self._chance.choices(list(weights), weights.values())
        self._soak.tally[action.__name__] += 1
        await action()

    async def answered(self, mode=None, query=None):
        mode = mode or self._chance.choice(["ask", "ask", "search", "reason", "research"])
        query = query or self._soak.question()
        text = await self._final_text(mode, query=query)
        assert query in text, text
        assert_cited(f"perplexity_{mode}", text)

    async def passing_fault(self):
        mode, fault, creates = self._chance.choice(
            [("ask", "overloaded", 2), ("reason", "limited", 2), ("research", "cut", 1)]
        )
        await self.answered(mode, self._soak.question(fault, [creates]))

    async def lasting_fault(self):
        fault, code = self._chance.choice(
            [("refused", "[bad_request]"), ("garbled", "[unexpected_reply]")]
        )
        # A failure is not reused, so a call that a restart cut off may be sent again.
        text = await self._final_text("ask", query=self._soak.question(fault, (1, 2)))
        assert text.startswith(code), text

    async def same_question_twice(self):
        query, twin = self._soak.question(), SoakClient(self._soak, self._number + 1)
        await asyncio.gather(self.answered("reason", query), twin.answered("reason", query))
        twin.hang_up()

    async def batch(self):
        queries = [self._soak.question() for _ in range(3)]
        text = await self._final_text("batch", queries=queries)
        places = [text.index(f"You asked: **{query}**") for query in queries]
        assert places == sorted(places)

    async def history(self):
        assert "saved answer" in await self._final_text("history", query="simulated tide")

    async def bad_arguments(self):
        text = await self._final_text("ask", qeury="Tides?")
        assert text.startswith("[invalid_arguments] Unknown argument `qeury`"), text

    async def hang_up_midway(self):
        mode = self._chance.choice(["ask", "reason", "research"])
        query = self._soak.question(self._chance.choice(["", "stalled"]), (0, 1))
        with suppress(TimeoutError):
            async with asyncio.timeout(self._chance.uniform(0, 0.2)):
                await self._call(mode, {"query": query})
        self.hang_up()
        if mode != "research":
            self._soak.note_hang_up(query)

    async def cancel_by_message(self):
        """Over HTTP only the old revisions have one. For the rest it is a hang-up."""
        if self._bridge or self._revision == NEW:
            return await self.hang_up_midway()
        await self._soak.listening.wait()
        query = self._soak.question("stalled", (0, 1))
        message = tool_call("perplexity_ask", {"query": query})
        calling = asyncio.create_task(self._send(message))
        await asyncio.sleep(self._chance.uniform(0.02, 0.3))
        other = SoakClient(self._soak, self._number)
        await other._send(notification("cancelled", requestId=message["id"]))
        other.hang_up()
        text = await calling
        self._soak.note_hang_up(query)
        if text and text != _CANCELLED:  # the cancel overtook the call
            assert text.startswith(_STILL_RUNNING), text
            await self._cancel(id_in(text))
        return None

    async def cancel_by_tool(self):
        text = await self._call("ask", {"query": self._soak.question("stalled")})
        assert text.startswith(_STILL_RUNNING), text
        await self._cancel(id_in(text))

    def hang_up(self):
        if self._http:
            self._http.hang_up()

    async def _cancel(self, run_id):
        text = await self._call("cancel", {"id": run_id})
        assert "is cancelled" in text, text

    async def _final_text(self, tool, **arguments):
        while (text := await self._call(tool, arguments)).startswith(_STILL_RUNNING):
            tool, arguments = "result", {"id": id_in(text)}
        return text

    async def _call(self, tool, arguments):
        """Repeated, as its error asks, if a restart cut it off."""
        with_progress = self._chance.random() < 0.5
        while True:
            name = f"perplexity_{tool}"
            message = tool_call(name, arguments, self._revision, with_progress=with_progress)
            if text := await self._send(message):
                return text
            self._soak.tally["repeated after a restart"] += 1

    async def _send(self, message):
        """The one reply's text. None for a notification, or if a restart got in the way."""
        await self._soak.listening.wait()
        restarts = self._soak.restarts
        self._soak.tally["tool calls"] += "id" in message
        try:
            replies = [m for m in await self._caller().post(message) if "method" not in m]
        except (OSError, h11.RemoteProtocolError):
            assert self._soak.restarts != restarts, "the connection broke for no reason"
            self.hang_up()
            return None
        if "id" not in message:
            return None
        [reply] = replies
        assert reply["id"] == message["id"]
        text = reply["error"]["message"] if "error" in reply else text_of(reply)
        if text.startswith(_CUT_OFF):
            assert self._soak.restarts != restarts, text
            return None
        return text

    def _caller(self):
        service = self._soak.service
        if not self._bridge and self._url != service.url:
            self.hang_up()
            label = {"Mcp-Session-Id": f"client-{self._number}"} if self._revision == OLD else {}
            self._url = service.url
            self._http = HttpCaller(service.url, service.token, self._revision, **label)
        return self._bridge or self._http
