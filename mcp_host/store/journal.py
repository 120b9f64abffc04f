"""Records runs as they start, change and finish."""

import sqlite3
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Literal

from mcp_host.errors import HistoryUnavailable
from mcp_host.models.run import Run
from mcp_host.models.spend import Totals
from mcp_host.store import run_rows, spend, text_index
from mcp_host.store.database import Database
from mcp_host.store.deletion import ERASE_TEXT, truncate_write_ahead_log, without_text

Signal = Literal["awaited_elsewhere", "stop_requested"]
_UNSAVED_TEXTS_KEPT = 200


class Journal:
    """Saves runs for the code that executes them. One that cannot be saved waits in memory."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: dict[str, Run] = {}

    async def begin(self, run: Run) -> bool:
        """Save a new run. Return False if another process has just begun an identical one."""
        if await self.save_backlog():
            with suppress(HistoryUnavailable):
                return await self._database.write(lambda db: run_rows.save(db, run)) is not None
        return True

    async def update(self, run: Run) -> None:
        with suppress(HistoryUnavailable):
            await self._database.write(lambda db: run_rows.save(db, run))

    async def finish(self, run: Run) -> None:
        self._unsaved[run.id] = run
        if not await self.save_backlog():
            with_text = [unsaved for unsaved in self._unsaved.values() if unsaved.answer]
            for old in with_text[:-_UNSAVED_TEXTS_KEPT]:
                self._unsaved[old.id] = without_text(old)

    async def save_backlog(self) -> bool:
        """Save the finished runs that wait in memory. Return whether none is left."""
        if backlog := list(self._unsaved.values()):
            try:
                await self._database.write(lambda db: _save_finished(db, backlog))
            except HistoryUnavailable:
                return False
            for run in backlog:
                self._unsaved.pop(run.id, None)
        return True

    async def get(self, run_id: str) -> Run | None:
        return self._unsaved.get(run_id) or next(iter(await self._select("id = ?", run_id)), None)

    async def latest(self, fingerprint: str) -> Run | None:
        unsaved = [run for run in self._unsaved.values() if run.fingerprint == fingerprint]
        newest = "fingerprint = ? ORDER BY outcome = 'running' DESC, number DESC LIMIT 1"
        return next(iter(unsaved[-1:] or await self._select(newest, fingerprint)), None)

    async def running(self) -> list[Run]:
        found = await self._select("outcome = 'running'")
        return [run for run in found if run.id not in self._unsaved]

    async def take_over(self, run: Run, owner: str) -> bool:
        """Claim an orphaned run. Of processes that try together, one succeeds."""
        claim = "UPDATE runs SET owner = ? WHERE id = ? AND owner = ? AND outcome = 'running'"
        with suppress(HistoryUnavailable):
            values = (owner, run.id, run.owner)
            return await self._database.write(lambda db: db.execute(claim, values).rowcount > 0)
        # The database is unavailable. Resume anyway: polling is free, so two pollers do no harm.
        return True

    async def signal(self, run_id: str, name: Signal, on: bool = True) -> None:
        """Set or clear a flag that the run's owner, in any process, will see."""
        await self._execute(f"UPDATE runs SET {name} = ? WHERE id = ?", on, run_id)

    async def has_signal(self, run_id: str, name: Signal) -> bool:
        query = f"SELECT 1 FROM runs WHERE id = ? AND {name}"
        with suppress(HistoryUnavailable):
            return await self._database.read(lambda db: any(db.execute(query, (run_id,))))
        return False

    async def mark_collected(self, run: Run) -> None:
        if run.id in self._unsaved:
            collected = replace(run, collected=True)
            self._unsaved[run.id] = without_text(collected) if run.private else collected
        if not run.private:  # if this write is lost, the answer is only handed over again
            collect = "UPDATE runs SET collected = 1 WHERE id = ?"
            self._database.write_behind(lambda db: db.execute(collect, (run.id,)).rowcount)
        elif await self._execute(
            f"UPDATE runs SET collected = 1, {ERASE_TEXT} WHERE id = ?", run.id
        ):
            with suppress(HistoryUnavailable):
                await self._database.read(truncate_write_ahead_log)

    async def count_reuse(self, run: Run, client: str) -> None:
        saved = Totals(reused=1, saved_usd=run.cost_usd or 0)
        with suppress(HistoryUnavailable):
            await self._database.write(
                lambda db: spend.add(db, date.today(), run.mode, client, saved)
            )

    async def total_since(self, day: date) -> Totals:
        """Sum the spend from that day on. Raises HistoryUnavailable."""
        backlog = [run for run in self._unsaved.values() if spend.day_of(run) >= day]

        def total(db: sqlite3.Connection) -> Totals:
            # A write that is queued before this read may have saved some of them.
            unsaved = (spend.totals_of(run) for run in backlog if not _is_finished(db, run))
            return sum(unsaved, spend.total_since(db, day))

        return await self._database.read(total)

    def unsaved_total_since(self, day: date) -> Totals:
        unsaved = [run for run in self._unsaved.values() if spend.day_of(run) >= day]
        return sum(map(spend.totals_of, unsaved), Totals())

    async def _select(self, condition: str, *parameters: object) -> list[Run]:
        with suppress(HistoryUnavailable):
            return await self._database.read(
                lambda db: run_rows.select(db, f"WHERE {condition}", *parameters)
            )
        return []

    async def _execute(self, statement: str, *parameters: object) -> bool:
        with suppress(HistoryUnavailable):
            return await self._database.write(
                lambda db: db.execute(statement, parameters).rowcount > 0
            )
        return False


def _is_finished(connection: sqlite3.Connection, run: Run) -> bool:
    finished = "SELECT 1 FROM runs WHERE id = ? AND outcome != 'running'"
    return any(connection.execute(finished, (run.id,)))


def _save_finished(connection: sqlite3.Connection, runs: list[Run]) -> None:
    for run in runs:
        if _is_finished(connection, run):
            continue  # two calls saved the same backlog; its cost counts once
        number = run_rows.save(connection, run)
        spend.add(connection, spend.day_of(run), run.mode, run.client, spend.totals_of(run))
        if number and not run.private:
            text_index.add(connection, number, run)
