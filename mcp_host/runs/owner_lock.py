"""Which process follows a run. Each holds a file lock, which the system drops when it dies."""

import secrets
from contextlib import suppress
from pathlib import Path

import filelock

from mcp_host.system.files import make_private_folder


class OwnerLock:
    def __init__(self, folder: Path | None) -> None:
        """With no folder, no other process can see our runs."""
        self.name = secrets.token_hex(8)
        self._folder = folder
        self._lock = folder and self._lock_of(folder, self.name)

    def acquire(self) -> None:
        if self._folder and self._lock and not self._lock.is_locked:
            with suppress(OSError):  # then the history beside it cannot be written either
                make_private_folder(self._folder)
                self._lock.acquire(blocking=False)

    def release(self) -> None:
        if self._lock and self._lock.is_locked:
            _release(self._lock)

    def is_gone(self, name: str) -> bool:
        if not name or not self._folder or name == self.name:
            return not name
        lock = self._lock_of(self._folder, name)
        try:
            lock.acquire(blocking=False)
        except OSError:  # held, or beyond our reach: either way not ours to take
            return False
        _release(lock)
        return True

    @staticmethod
    def _lock_of(folder: Path, name: str) -> filelock.BaseFileLock:
        return filelock.FileLock(folder / name, mode=0o600, thread_local=False)


def _release(lock: filelock.BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
