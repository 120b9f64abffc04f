"""The Agent API: starts a run, follows it to its end, and stops it if it is abandoned."""

import asyncio
import logging
import uuid
from contextlib import suppress
from urllib.parse import quote

from mcp_host.errors import (
    BadRequest,
    ConnectionLost,
    NotFound,
    RateLimited,
    Refused,
    ServerFault,
    TrayError,
    UnexpectedReply,
    Unreachable,
)
from mcp_host.upstream.agent_transcript import Transcript
from mcp_host.upstream.client import Client, Request
from mcp_host.upstream.models import Answer, Mode, Question
from mcp_host.upstream.reply_errors import unexpected_reply
from mcp_host.upstream.search import filter_fields
from mcp_host.upstream.wire import Json, without_blanks

log = logging.getLogger(__name__)

# A background run is free to rejoin, so a long silence may as well be taken for a dead link.
_SILENCE_SECONDS = 60
_LONGEST_POLL_SECONDS = 10
_CANCEL_SECONDS = 30
_PASSING_FAULTS = (ConnectionLost, Unreachable, ServerFault, RateLimited, UnexpectedReply)


def request_body(question: Question, effort: str) -> Json:
    body: Json = {
        "effort": effort,
        "stream": True,
        # System text goes here too: `instructions` would replace the level's request to cite.
        "input": [
            {"type": "message", "role": message.role, "content": message.content}
            for message in question.messages
        ],
    }
    search = without_blanks(
        {
            "filters": filter_fields(question.filters),
            "search_context_size": question.filters.context_size,
        }
    )
    if search:  # listing a tool may displace the level's others, so only when needed
        body["tools"] = [{"type": "web_search", **search}]
    return body


async def check_key(client: Client) -> None:
    """Free: asking for a run that does not exist gives 404 for a good key and 401 for a bad one."""
    with suppress(NotFound, RateLimited):
        path = f"/v1/agent/resp_{uuid.uuid4()}"
        await client.fetch(Request("GET", path, paced=True, retried=False))


class AgentRun:
    def __init__(self, client: Client, question: Question, effort: str) -> None:
        self._client = client
        self._body = request_body(question, effort)
        self._background = question.mode is not Mode.ASK
        self._transcript = Transcript(question.mode)

    def so_far(self) -> Answer:
        return self._transcript.so_far()

    async def finish(self) -> Answer:
        try:
            await self._create()
            if self._transcript.final is None:
                await (self._rejoin() if self._background else self._last_look())
        except asyncio.CancelledError:
            if self._transcript.run_id and self._transcript.final is None:
                self._client.connection.run_errand(self._cancel())
            raise
        return self._transcript.outcome()

    @property
    def _path(self) -> str:
        return f"/v1/agent/{quote(self._transcript.run_id, safe='')}"

    async def _create(self) -> None:
        body = {**self._body, "background": True} if self._background else self._body
        try:
            await self._follow(Request("POST", "/v1/agent", body, paced=True))
        except ConnectionLost:
            if not self._transcript.run_id:
                raise
        if not self._transcript.run_id and self._transcript.final is None:
            raise unexpected_reply(self._client.connection.route)

    async def _follow(self, request: Request) -> None:
        async with self._client.stream(request) as events:
            async for event in events:
                if activity := self._transcript.add(event):
                    self._client.report(activity)
                if self._transcript.final is not None:
                    break

    async def _rejoin(self) -> None:
        """The run goes on without us and is billed anyway, so keep trying until the deadline."""
        can_resume, delay = self._transcript.sequence is not None, 0.25
        while self._transcript.final is None:
            reached = self._transcript.sequence
            query = f"?stream=true&starting_after={reached}" if can_resume else ""
            try:
                await self._follow(self._look(query))
            except _PASSING_FAULTS as fault:
                self._client.report(f"{fault.what} The run goes on; reconnecting")
            except BadRequest:
                if not can_resume:
                    raise
                can_resume = False  # the window for resuming has closed; snapshots still work
            except NotFound:
                raise _stream_was_cut() from None
            if self._transcript.final is None and self._transcript.sequence == reached:
                await asyncio.sleep(delay)
                delay = min(delay * 2, _LONGEST_POLL_SECONDS)

    async def _last_look(self) -> None:
        """A foreground run ends with its connection, but it may have finished just before."""
        with suppress(Refused, *_PASSING_FAULTS):
            snapshot = await self._client.fetch(self._look())
            if snapshot.get("status") in ("completed", "incomplete"):
                self._transcript.add(snapshot)
                return
        raise _stream_was_cut()

    def _look(self, query: str = "") -> Request:
        path = self._path + query
        return Request("GET", path, paced=True, retried=False, silence_seconds=_SILENCE_SECONDS)

    async def _cancel(self) -> None:
        request = Request("POST", f"{self._path}/cancel", {}, paced=True, faults_are_free=True)
        try:
            async with asyncio.timeout(_CANCEL_SECONDS):
                await self._client.fetch(request)
        except (BadRequest, NotFound):
            pass  # it had already ended
        except (TrayError, TimeoutError) as error:
            log.warning("Could not stop run %s: %s", self._transcript.run_id, error)


def _stream_was_cut() -> ConnectionLost:
    return ConnectionLost(
        "The connection to Perplexity broke, and the run could not be picked up again.",
        "Check the network and ask again. The first attempt may have been billed.",
    )
