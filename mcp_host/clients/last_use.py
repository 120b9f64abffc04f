"""When each client last called the server, which is the only proof that its entry works."""

import asyncio
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host import paths
from mcp_host.endpoint import CLIENT_HEADER
from mcp_host.files import OWNER_ONLY, make_private_folder

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


def last_use(caller: str) -> float | None:
    try:
        return _file(caller.encode()).stat().st_mtime
    except OSError:
        return None


class NoteCallers:
    """Middleware. It belongs behind the guard, so that a refused request does not count."""

    def __init__(self, app: "ASGIApp") -> None:
        self._app = app

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if scope["type"] == "http" and scope["path"] == "/mcp":
            caller = dict(scope["headers"]).get(CLIENT_HEADER.encode())
            if caller:
                await asyncio.to_thread(_note, caller)
        await self._app(scope, receive, send)


def _note(caller: bytes) -> None:
    file, now = _file(caller), time.time()
    with suppress(OSError):  # a full disk must not fail the call
        make_private_folder(file.parent)
        file.touch(OWNER_ONLY)
        os.utime(file, (now, now))  # the file system's own clock lags


def _file(caller: bytes) -> Path:
    return paths.home() / "clients" / "last-use" / hashlib.sha256(caller).hexdigest()[:16]
