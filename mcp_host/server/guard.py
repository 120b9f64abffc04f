"""Checks the Host, the Origin and the token of every request, before any route sees it."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
# Clients look for OAuth after a 401; a plain 404 tells them that there is none.
_OPEN_PATHS = re.compile(r"/health|/register|/\.well-known/.*")
_WRONG_TOKEN = (
    "This server needs its local access token, sent as 'Authorization: Bearer TOKEN'. That is "
    "not the Perplexity API key. Copy it from Perplexity Tray's Clients page, or read the file "
    "named token in the app's folder (~/.perplexity-tray)."
)


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)


class Guard:
    def __init__(self, app: ASGIApp, access: Callable[[], Access]) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(scope, self._access()) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)


def _refusal(scope: Scope, access: Access) -> PlainTextResponse | None:
    headers = Headers(scope=scope)
    address, port = scope.get("server") or ("", None)
    own_names = (*_LOOPBACK_NAMES, f"[{address}]" if ":" in address else address)
    # Any port will do for the Host: forwarding changes it, and DNS rebinding is about the name.
    if re.sub(r":\d+$", "", headers.get("host", "").lower()) not in own_names:
        return PlainTextResponse("This server does not answer to that host name.", 421)
    origin = headers.get("origin")
    if origin is not None and origin.lower() not in (f"http://{n}:{port}" for n in own_names):
        return PlainTextResponse("Web pages from that origin may not use this server.", 403)
    if _OPEN_PATHS.fullmatch(scope["path"]):
        return None
    scheme, _, token = headers.get("authorization", "").partition(" ")
    matches = hmac.compare_digest(token.strip().encode("latin-1"), access.token.encode())
    if scheme.lower() != "bearer" or not matches:
        return PlainTextResponse(_WRONG_TOKEN, 401, {"WWW-Authenticate": "Bearer"})
    return None
