"""Cancellation for revisions before 2026-07-28, which the SDK ignores when it is stateless.

Such a client cancels by request id, in a separate POST, and ids repeat between clients. So each
is handed a random label as its session id. It sends that back; no state hangs on it.
"""

import secrets
from typing import Any

import anyio
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LABEL_HEADER = "mcp-session-id"
_REQUEST_CANCELLED = -32800


class LabelClients:
    """ASGI middleware that gives each older client a random session id."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_label(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[_LABEL_HEADER] = secrets.token_hex(16)
            await send(message)

        await self._app(scope, receive, send_with_label if _needs_label(scope) else send)


def _needs_label(scope: Scope) -> bool:
    if scope["type"] != "http" or not scope["path"].endswith("/mcp"):
        return False
    headers = Headers(scope=scope)
    return _LABEL_HEADER not in headers and "mcp-method" not in headers


class CancelByLabel:
    """MCP middleware that cancels the call which a session id and a request id name."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, str], anyio.CancelScope] = {}

    async def __call__(self, ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        label = ctx.request.headers.get(_LABEL_HEADER) if ctx.request else None
        if label and ctx.method == "notifications/cancelled":
            if scope := self._running.get((label, str((ctx.params or {}).get("requestId")))):
                scope.cancel()
        elif label and ctx.method == "tools/call":
            key = (label, str(ctx.request_id))
            try:
                with anyio.CancelScope() as self._running[key]:
                    return await call_next(ctx)
            finally:
                self._running.pop(key, None)
            raise MCPError(code=_REQUEST_CANCELLED, message="Request cancelled")
        return await call_next(ctx)
