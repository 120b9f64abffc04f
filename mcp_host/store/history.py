"""Searches, sums and deletes past runs."""

import time
from collections.abc import AsyncIterator
from datetime import date, timedelta
from functools import partial

from mcp_host.models.run import Run, Selection
from mcp_host.models.spend import UsageReport
from mcp_host.store import deletion, run_rows, spend, text_index
from mcp_host.store.database import Database, Work

DAY_SECONDS = 86_400
_BATCH = 200


class History:
    """The history as people use it. Every method raises HistoryUnavailable."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def search(
        self, selection: Selection, limit: int, before: Run | None = None
    ) -> list[Run]:
        """Return the runs that match, newest first."""
        expression = text_index.match_expression(selection.words)
        if selection.words.strip() and not expression:
            return []
        number = "run_text.rowid" if expression else "number"
        conditions = {  # + keeps SQLite off an index that would make it sort every row
            "run_text MATCH ?": expression,
            f"{number} < (SELECT number FROM runs WHERE id = ?)": before and before.id,
            "? AND answer IS NOT NULL AND NOT private": selection.answers_only,
            "+mode = ?": selection.mode,
            "client = ?": selection.client,
            "+outcome = ?": selection.outcome,
        }
        used = {condition: value for condition, value in conditions.items() if value}
        clauses = (
            f"{'JOIN run_text ON run_text.rowid = number' if expression else ''} "
            f"WHERE {' AND '.join(used) or 1} ORDER BY {number} DESC LIMIT ?"
        )
        return await self._database.read(
            lambda db: run_rows.select(db, clauses, *used.values(), limit)
        )

    async def every(self, selection: Selection, limit: int | None = None) -> AsyncIterator[Run]:
        """Yield the runs that match, read in batches to spare memory and other callers."""
        last, count = None, 0
        while batch := await self.search(selection, _BATCH, before=last):
            for last in batch:
                if count == limit:
                    return
                count += 1
                yield last

    async def usage(self, days: int) -> UsageReport:
        since = date.today() - timedelta(days=days - 1)
        return await self._database.read(partial(spend.report, since=since))

    async def cost_per_day(self, days: int, *, by_client: bool) -> dict[str, dict[date, float]]:
        since = date.today() - timedelta(days=days - 1)
        return await self._database.read(lambda db: spend.per_day(db, since, by_client=by_client))

    async def clients(self) -> list[str]:
        names = "SELECT DISTINCT client FROM spend ORDER BY 1"
        return await self._database.read(lambda db: [row[0] for row in db.execute(names)])

    async def delete(self, run_id: str) -> int:
        return await self._erase(lambda db: deletion.delete_runs(db, "id = ?", run_id))

    async def delete_all(self) -> int:
        return await self._erase(lambda db: deletion.delete_runs(db, "1"))

    async def expire(self, history_days: int, ahead_seconds: float) -> None:
        """Delete what is too old, or will be within `ahead_seconds`, when this is next called."""
        now = time.time()
        await self._erase(
            lambda db: deletion.erase_uncollected(db, now + ahead_seconds - DAY_SECONDS)
        )
        if history_days:
            oldest = now - history_days * DAY_SECONDS
            await self._erase(lambda db: deletion.delete_runs(db, "finished_at < ?", oldest))

    async def _erase(self, work: Work[int]) -> int:
        if count := await self._database.write(work):
            await self._database.read(deletion.truncate_write_ahead_log)
        return count
