"""When each client last called the server, which is the only proof that its entry works."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcp_host.system import paths
from mcp_host.system.files import OWNER_ONLY, make_private_folder


def last_use(caller: str) -> float | None:
    try:
        return _file(caller.encode()).stat().st_mtime
    except OSError:
        return None


def record_use(caller: bytes) -> None:
    file, now = _file(caller), time.time()
    with suppress(OSError):  # a full disk must not fail the call
        if not file.exists():
            make_private_folder(file.parent)
            file.touch(OWNER_ONLY)
        os.utime(file, (now, now))  # the file system's own clock lags


@contextmanager
def unrecorded(caller: str) -> Iterator[None]:
    """Forget the calls made meanwhile in this client's name, which are our own test's."""
    before, file = last_use(caller), _file(caller.encode())
    try:
        yield
    finally:
        with suppress(OSError):
            if before is None:
                file.unlink()
            else:
                os.utime(file, (before, before))


def _file(caller: bytes) -> Path:
    return paths.home() / f"clients/last-use/{hashlib.sha256(caller).hexdigest()[:16]}"
