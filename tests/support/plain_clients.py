"""MCP clients with next to nothing in them, so that what is measured is the server."""

import asyncio
import itertools
import json
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import h11

OLD, NEW = "2025-11-25", "2026-07-28"
HELLO = {
    "protocolVersion": OLD,
    "capabilities": {},
    "clientInfo": {"name": "plain", "version": "1"},
}
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": NEW,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_ids = itertools.count(1)


def request(method, params=None, revision=OLD):
    params = dict(params or {})
    if revision == NEW:
        params["_meta"] = {**params.get("_meta", {}), **_ENVELOPE}
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}


def tool_call(name, arguments, revision=OLD, *, with_progress=False):
    meta = {"_meta": {"progressToken": "p"}} if with_progress else {}
    return request("tools/call", {"name": name, "arguments": arguments, **meta}, revision)


def notification(method, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


def text_of(reply):
    return reply["result"]["content"][0]["text"]


class HttpCaller:
    """One keep-alive connection, opened at the first call and again after `hang_up`."""

    def __init__(self, url, token=None, revision=OLD, **headers):
        self.revision = revision
        self._address = urlsplit(url)
        self._headers = {
            "Host": self._address.netloc,
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": revision,
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **headers,
        }
        self._writer = None

    async def connect(self):
        if self._writer is None or self._reader.at_eof():
            self.hang_up()
            place = self._address.hostname, self._address.port
            self._reader, self._writer = await asyncio.open_connection(*place)
            self._http = h11.Connection(h11.CLIENT)

    def hang_up(self):
        if self._writer:
            self._writer.close()
            self._writer = None

    async def post(self, message):
        """Every message of the reply, read to its end."""
        await self.connect()
        body = json.dumps(message).encode()
        headers = {**self._headers, "Content-Length": str(len(body))}
        if self.revision == NEW:
            headers["Mcp-Method"] = message["method"]
            if name := message["params"].get("name"):
                headers["Mcp-Name"] = name
        head = h11.Request(method="POST", target="/mcp", headers=list(headers.items()))
        self._writer.write(
            b"".join(map(self._http.send, (head, h11.Data(body), h11.EndOfMessage())))
        )
        content = bytearray()
        while not isinstance(event := self._http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                self._http.receive_data(await self._reader.read(1 << 16))
            elif isinstance(event, h11.Data):
                content += event.data
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
        else:
            self.hang_up()
        if content.startswith(b"{"):
            return [json.loads(content)]
        return [json.loads(line[5:]) for line in content.splitlines() if line.startswith(b"data:")]


class StdioCaller:
    def __init__(self, processes, command, env):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = processes.start(command, env, **pipes)

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def exchange(self, message):
        self.send(message)
        while "id" not in (reply := json.loads(self.process.stdout.readline())):
            pass
        return reply

    def list_tools(self):
        self.exchange(request("initialize", HELLO))
        self.send(notification("initialized"))
        return self.exchange(request("tools/list"))["result"]["tools"]

    def close(self):
        self.process.kill()
        self.process.wait()


class BridgeCaller:
    """Many calls at once over one stdio pipe. Cancelling `post` cancels the call."""

    revision = OLD

    def __init__(self, processes, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = processes.start(command, **pipes)
        self.unexpected = []
        self._waiting, self._cancelled = {}, set()
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    async def post(self, message):
        reply = self._waiting[message["id"]] = self._loop.create_future()
        self.send(message)
        try:
            return [await reply]
        except asyncio.CancelledError:
            if self._waiting.pop(message["id"], None):
                self._cancelled.add(message["id"])  # its reply may already be on the way
                with suppress(BrokenPipeError):
                    self.send(notification("cancelled", requestId=message["id"]))
            raise

    def _read(self):
        with suppress(RuntimeError, ValueError):  # the loop or the pipe is closed
            for line in self.process.stdout:
                self._loop.call_soon_threadsafe(self._take, json.loads(line))

    def _take(self, message):
        if "method" in message:
            return
        if reply := self._waiting.pop(message["id"], None):
            if not reply.cancelled():
                reply.set_result(message)
        elif message["id"] in self._cancelled:
            self._cancelled.remove(message["id"])
        else:
            self.unexpected.append(message)
