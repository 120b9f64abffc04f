"""Reads one message a line, and posts each to the app on a thread of its own."""

import http.client
import json
import socket
import threading
import time
from contextlib import closing, suppress
from typing import BinaryIO

from mcp_host.bridge.app_link import AppLink, Link
from mcp_host.bridge.messages import (
    INVALID_REQUEST,
    PARSE_ERROR,
    Message,
    failure_reply,
    field,
    header_value,
    protocol_error,
    routing_headers,
)
from mcp_host.bridge.posting import TokenRefused, post
from mcp_host.bridge.saved_replies import saved_reply
from mcp_host.endpoint import CLIENT_HEADER, connect_to_app
from mcp_host.errors import ConnectionLost, as_tray_error
from mcp_host.limits import MAX_MESSAGE_BYTES

_FIRST_LOOK_SECONDS = 2
_LAST_REPLIES_SECONDS = 2


class _Exchange:
    """One request on its way. Hanging up is what cancels it, in every revision."""

    def __init__(self) -> None:
        self.cancelled = False
        self.socket: socket.socket | None = None

    def cancel(self) -> None:
        self.cancelled = True
        if self.socket:
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(self, output: BinaryIO, client: str | None) -> None:
        self._output = output
        self._output_lock = threading.Lock()
        self._client = client
        self._link = AppLink()
        self._handshake_version: str | None = None
        self._exchanges: dict[str, _Exchange] = {}

    def run(self, source: BinaryIO) -> None:
        while line := source.readline(MAX_MESSAGE_BYTES + 1):
            if len(line) > MAX_MESSAGE_BYTES:
                self._refuse_oversized(line, source)
            elif line.strip():
                self._accept(line.removeprefix(b"\xef\xbb\xbf"))
        deadline = time.monotonic() + _LAST_REPLIES_SECONDS
        while self._exchanges and time.monotonic() < deadline:
            time.sleep(0.01)
        self._output_lock.acquire()  # no thread may be writing while the interpreter shuts down

    def _refuse_oversized(self, start: bytes, source: BinaryIO) -> None:
        from mcp_host.bridge.oversized import skip_and_find_id

        text = f"The message is over the limit of {MAX_MESSAGE_BYTES >> 20} MB. Send less text."
        self._write(protocol_error(skip_and_find_id(start, source), INVALID_REQUEST, text))

    def _accept(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._write(protocol_error(None, PARSE_ERROR, "The line is not valid JSON."))
            return
        if not isinstance(message, dict):
            self._write(protocol_error(None, INVALID_REQUEST, "Send one JSON object a line."))
        elif message.get("method") == "notifications/cancelled":
            if exchange := self._exchanges.get(repr(field(message, "params", "requestId"))):
                exchange.cancel()
        elif "id" in message and isinstance(message.get("method"), str):
            exchange = self._exchanges[repr(message["id"])] = _Exchange()
            threading.Thread(
                target=self._serve, args=(message, line, exchange), daemon=True
            ).start()
        elif "id" in message and not message.keys() & {"result", "error"}:
            self._write(protocol_error(message["id"], INVALID_REQUEST, "There is no method."))
        # Other notifications, and responses, mean nothing to a server that keeps no session.

    def _serve(self, request: Message, line: bytes, exchange: _Exchange) -> None:
        try:
            self._answer(request, line, exchange)
        except Exception as error:  # whatever happened, the client is owed a reply
            if not exchange.cancelled:
                self._write(failure_reply(request, as_tray_error(error)))
        finally:
            self._exchanges.pop(repr(request["id"]), None)

    def _answer(self, request: Message, line: bytes, exchange: _Exchange) -> None:
        if request["method"] == "initialize":
            self._handshake_version = None
            self._client = self._client or field(request, "params", "clientInfo", "name")
        found = connect_to_app(_FIRST_LOOK_SECONDS)
        if found is None and (reply := saved_reply(request)):
            self._pass_on(request, reply)
            self._link.start_soon()
            return
        try:
            self._post(found or self._link.connect(), request, line, exchange)
        except TokenRefused:  # replaced a moment ago; a refused call never ran
            self._post(self._link.connect(), request, line, exchange)

    def _post(self, link: Link, request: Message, line: bytes, exchange: _Exchange) -> None:
        """Sent once only: a tool call that may have arrived may have been billed."""
        connection, token = link
        headers = routing_headers(request, self._handshake_version)
        if self._client:
            headers[CLIENT_HEADER] = header_value(str(self._client))
        with closing(connection), suppress(OSError, ValueError, http.client.HTTPException):
            exchange.socket = connection.sock
            connection.sock.settimeout(None)
            if exchange.cancelled:
                return
            for reply in post(connection, token, line, headers):
                if exchange.cancelled or self._pass_on(request, reply):
                    return
        raise ConnectionLost(
            "Perplexity Tray stopped before it had answered.",
            "Make sure that it is running, then repeat the call.",
        )

    def _pass_on(self, request: Message, reply: Message) -> bool:
        """Whether that was the last word on the request."""
        is_last = "method" not in reply
        if is_last:
            reply["id"] = request["id"]  # the server cannot always tell it
            if request["method"] == "initialize":
                self._handshake_version = field(reply, "result", "protocolVersion")
        self._write(reply)
        return is_last

    def _write(self, message: Message) -> None:
        line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        with self._output_lock, suppress(OSError):  # a client that has gone closes stdin too
            self._output.write(line)
            self._output.flush()
