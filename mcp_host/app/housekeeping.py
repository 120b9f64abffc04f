"""Keeps the day's spend and the history's health up to date, and clears out what has expired."""

import asyncio
import time
from contextlib import suppress
from datetime import date, datetime, timedelta

from mcp_host.errors import HistoryUnavailable
from mcp_host.health.checks import check_budget, check_history
from mcp_host.health.monitor import Monitor
from mcp_host.models.spend import Totals
from mcp_host.runs.budget import budgets
from mcp_host.runs.registry import Registry
from mcp_host.store.database import Database
from mcp_host.store.history import History
from mcp_host.store.journal import Journal
from mcp_host.upstream.gateway import Gateway

_TIDY_SECONDS = 15 * 60
_BURST_SECONDS = 0.25  # calls that end close together are counted together


class Housekeeping:
    def __init__(
        self,
        engine: Gateway,
        database: Database,
        journal: Journal,
        registry: Registry,
        monitor: Monitor,
    ) -> None:
        self.today = Totals()
        self._engine, self._database, self._journal = engine, database, journal
        self._registry, self._monitor = registry, monitor
        self._wake = asyncio.Event()
        self._tidy_at = 0.0

    def update_soon(self, *, tidy: bool = False) -> None:
        if tidy:
            self._tidy_at = 0
        self._wake.set()

    async def update(self) -> None:
        self.today = await self._journal.total_since(date.today())
        budget = check_budget(await budgets(self._journal, self._engine.settings))
        self._monitor.report(await check_history(self._database), budget)

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            self._wake.clear()
            if time.time() >= self._tidy_at:
                self._tidy_at = time.time() + _TIDY_SECONDS
                await self._tidy()
            await self.update()
            midnight = datetime.combine(date.today() + timedelta(1), datetime.min.time())
            with suppress(TimeoutError):
                async with asyncio.timeout(min(self._tidy_at, midnight.timestamp()) - time.time()):
                    await self._wake.wait()
                    await asyncio.sleep(_BURST_SECONDS)

    async def _tidy(self) -> None:
        await self._journal.save_backlog()
        if not self._engine.sources.embedded:  # there, only a caller has the run's key
            await self._registry.pick_up_orphans()
        await self.expire()

    async def expire(self) -> None:
        if not self._engine.settings_error:
            with suppress(HistoryUnavailable):
                history_days = self._engine.settings.history_days
                await History(self._database).expire(history_days, _TIDY_SECONDS)
