"""The SQLite connection, on a thread of its own. A fault here must never cost an answer."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from mcp_host.errors import HistoryUnavailable
from mcp_host.store import migrations
from mcp_host.system.files import OWNER_ONLY, make_private_folder

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]
log = logging.getLogger(__name__)

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_BUSY_SECONDS = 3


class Database:
    """Runs work on the database, in memory if there is no path. Raises HistoryUnavailable."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._worker = ThreadPoolExecutor(1, "database")
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._locked_until = 0.0  # until then writes fail at once, and do not each wait
        self.fault: HistoryUnavailable | None = None  # until a write succeeds

    async def read(self, work: Work[T]) -> T:
        running = self._worker.submit(self._run, work)
        # Shielded, so that a caller who hangs up does not take a queued write with it.
        return await asyncio.shield(asyncio.wrap_future(running))

    async def write(self, work: Work[T]) -> T:
        return await self.read(partial(self._in_transaction, work))

    def write_behind(self, work: Work[object]) -> None:
        """Queue a write that nobody waits for. It comes before later work, and raises nothing."""
        self._worker.submit(self._run, partial(self._in_transaction, work))

    def damaged_files(self) -> list[Path]:
        return (
            sorted(self._path.parent.glob(f"{self._path.stem}.damaged-*.db")) if self._path else []
        )

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._worker, self._disconnect)
        self._worker.shutdown()

    def _in_transaction(self, work: Work[T], connection: sqlite3.Connection) -> T:
        if self.fault and time.monotonic() < self._locked_until:
            raise self.fault.with_traceback(None)
        changes = connection.total_changes
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            result = work(connection)
        if connection.total_changes != changes:
            self.fault = None
        return result

    def _run(self, work: Work[T]) -> T:
        try:
            try:
                return work(self._connection or self._connect())
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
                    raise
                self._rename_damaged_file()
                return work(self._connect())
        except (sqlite3.Error, OSError) as error:
            fault = HistoryUnavailable(
                f"The history ({self._path}) cannot be used: {getattr(error, 'strerror', error)}.",
                "Nothing is saved until you free some disk space or correct the file's "
                "permissions, or another program lets go of it.",
            )
            if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                self._locked_until = time.monotonic() + 6 * _BUSY_SECONDS
            if self.fault is None:
                log.error("%s", fault)
            self.fault = fault
            raise fault from error

    def _connect(self) -> sqlite3.Connection:
        if self._path:
            make_private_folder(self._path.parent)
            # Only if new: closing any handle on the file would drop SQLite's locks on it.
            if not self._path.exists():
                self._path.touch(OWNER_ONLY)
            self._inode = self._path.stat().st_ino
        connection = sqlite3.connect(self._path or ":memory:", _BUSY_SECONDS, isolation_level=None)
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        version = migrations.version_of(connection)
        if version > len(migrations.MIGRATIONS):
            self.fault = HistoryUnavailable(
                f"The history ({self._path}) is from a newer version, and is left as it is.",
                "Nothing is saved until you install the newer version again.",
            )
            raise self.fault
        connection.row_factory = sqlite3.Row
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        if version < len(migrations.MIGRATIONS):
            migrations.migrate(connection)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _rename_damaged_file(self) -> None:
        self._disconnect()
        # Unless another process has done so, and this is already its new file.
        if self._path and self._path.exists() and self._path.stat().st_ino == self._inode:
            kept = self._path.with_suffix(f".damaged-{datetime.now():%Y%m%d-%H%M%S-%f}.db")
            log.error("The history is damaged. It is kept as %s, and a new one is begun.", kept)
            for suffix in ("-wal", "-shm", ""):
                if (part := Path(f"{self._path}{suffix}")).exists():
                    part.rename(f"{kept}{suffix}")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Switch to WAL, with retries: SQLite does not wait for this lock by itself."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
