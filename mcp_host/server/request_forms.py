"""Puts a request to /mcp into the one form that the SDK takes, and its reply into the client's."""

import json
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_JSON, _EVENTS = "application/json", "text/event-stream"
_ROUTING_HEADERS = ("mcp-protocol-version", "mcp-method", "mcp-name")


class AcceptOtherForms:
    """ASGI middleware for /mcp/, a header that is sent twice, and a client of one media type."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        if scope["type"] != "http" or route not in ("/mcp", "/mcp/"):
            await self._app(scope, receive, send)
            return
        scope = {**scope, "path": scope["path"].removesuffix("/")}
        headers = MutableHeaders(scope=scope)
        for name in _ROUTING_HEADERS:
            if len(values := set(_values(headers, name))) == 1:
                headers[name] = values.pop()
            elif not values:
                del headers[name]
        accepted = _accepted_types(headers)
        if accepted:
            headers["accept"] = f"{_JSON}, {_EVENTS}"
        if len(accepted) == 1:
            await self._reply_as(accepted[0], scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _reply_as(self, media_type: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve the request, and convert a reply of the other type.

        The SDK's own JSON mode would apply to every client, and misses an older one's hang-up.
        """
        held_back: list[Message] = []

        async def send_unless_other_type(message: Message) -> None:
            is_success = message.get("status") == 200
            given = Headers(raw=message["headers"]).get("content-type", "") if is_success else ""
            if held_back or (given and not given.startswith(media_type)):
                held_back.append(message)
            else:
                await send(message)

        await self._app(scope, receive, send_unless_other_type)
        if held_back:
            body = b"".join(message.get("body", b"") for message in held_back)
            reply = _converted(body, media_type)
            for name, value in Headers(raw=held_back[0]["headers"]).items():
                reply.headers.setdefault(name, value)
            await reply(scope, receive, send)


def _converted(body: bytes, media_type: str) -> Response:
    if media_type == _EVENTS:
        return Response(b"event: message\r\ndata: %b\r\n\r\n" % body, media_type=_EVENTS)
    # The reply is a stream's last message, unless the stream was cut short.
    messages = [line[5:].strip() for line in body.splitlines() if line.startswith(b"data:")]
    if not messages or "id" not in json.loads(messages[-1]):
        return PlainTextResponse("The server stopped before it answered. Repeat the call.", 503)
    return Response(messages[-1], media_type=_JSON)


def _accepted_types(headers: Headers) -> list[str]:
    """Return which of our two types the client takes. One that does not say gets JSON."""
    stated = _values(headers, "accept") or [_JSON]
    wanted = (entry for entry in stated if not re.search(r";\s*q=0(\.0*)?$", entry))
    ranges = {entry.partition(";")[0].strip().lower() for entry in wanted}
    return [t for t in (_JSON, _EVENTS) if ranges & {t, f"{t.partition('/')[0]}/*", "*/*"}]


def _values(headers: Headers, name: str) -> list[str]:
    """Return a header's values, whether they came on several lines or between commas."""
    return [value for part in ",".join(headers.getlist(name)).split(",") if (value := part.strip())]
