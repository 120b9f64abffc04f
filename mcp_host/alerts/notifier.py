"""Decides which channel is owed which alert, and sends it. One that fails stops no other."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from mcp_host.alerts import audit, messages
from mcp_host.alerts.channels import Channel, Channels
from mcp_host.alerts.ledger import Ledger, Notes
from mcp_host.alerts.messages import Alert
from mcp_host.alerts.watchdog_rules import Finding
from mcp_host.config.credentials import Credentials
from mcp_host.errors import AlertFailed, HistoryUnavailable, ServerStopped, TrayError, as_tray_error
from mcp_host.models.health import Health, Status
from mcp_host.models.spend import Totals
from mcp_host.store.history import DAY_SECONDS, History
from mcp_host.upstream.gateway import Engine

log = logging.getLogger(__name__)

_WATCHDOG_QUIET_SECONDS = 3600
_USUAL_PAUSE_SECONDS = 900


@dataclass(frozen=True)
class Sending:
    channel: Channel
    alert: Alert
    failure: TrayError | None = None


class Notifier:
    def __init__(self, engine: Engine, credentials: Credentials, history: History) -> None:
        self.channels = Channels(engine, credentials)
        self.ledger = Ledger(engine.sources.folder)
        self._engine, self._history = engine, history

    async def report(self, health: Health, *, dry_run: bool = False) -> list[Sending]:
        """Tell each channel what it has not yet heard. One that fails is owed it still."""
        if health.cause.code == ServerStopped.code:  # the person did that themselves
            return []
        state, today, now = messages.state_of(health), date.today().isoformat(), time.time()
        async with self.ledger.opened(read_only=dry_run) as notes:
            if state != notes.state:
                recent = [at for at in notes.problems_at if now - at < DAY_SECONDS]
                notes.state, notes.problems_at = state, recent + [now] * (state != Status.WORKING)
            owed = [c for c in self._ready(notes) if notes.told.get(c, Status.WORKING) != state]
            changes = await self._send(messages.change(health), owed, notes, dry_run)
            notes.told.update({sent.channel: state for sent in changes if not sent.failure})
            owed = [
                channel
                for channel in self._ready(notes)
                if channel is not Channel.DESKTOP and notes.summed_up.get(channel) != today
            ]
            if not owed or not self._is_time_for_summary():
                return changes
            problems = sum(now - at < DAY_SECONDS for at in notes.problems_at)
            summary = messages.daily_summary(health, await self._yesterday(), problems)
            summaries = await self._send(summary, owed, notes, dry_run)
            notes.summed_up.update({sent.channel: today for sent in summaries if not sent.failure})
            return changes + summaries

    async def send_test(self, *, dry_run: bool = False) -> list[Sending]:
        """Also to a channel that is paused, since its address may just have been mended."""
        async with self.ledger.opened(read_only=dry_run) as notes:
            return await self._send(messages.TEST, self.channels.in_use(), notes, dry_run)

    async def tell(self, alert: Alert) -> None:
        async with self.ledger.opened() as notes:
            await self._send(alert, self._ready(notes), notes)

    async def report_finding(self, finding: Finding) -> None:
        """The hook has logged it. A run of bad answers makes one alert."""
        async with self.ledger.opened() as notes:
            if abs(time.time() - notes.watchdog_at) > _WATCHDOG_QUIET_SECONDS:
                notes.watchdog_at = time.time()
                channels = [channel for channel in self._ready(notes) if channel is not Channel.LOG]
                await self._send(messages.watchdog(finding), channels, notes)

    def _ready(self, notes: Notes) -> list[Channel]:
        if notes.paused_until and notes.paused_with != self.channels.set_up():
            notes.paused_until.clear()
        now = time.time()
        return [c for c in self.channels.in_use() if notes.paused_until.get(c, 0) <= now]

    def _is_time_for_summary(self) -> bool:
        due = self._engine.settings.daily_summary_time
        return due != "off" and f"{datetime.now():%H:%M}" >= due

    async def _yesterday(self) -> Totals:
        if (self._engine.sources.folder / "history.db").exists():  # a dry run must not make one
            with suppress(HistoryUnavailable):
                report = await self._history.usage(days=2)
                return report.by_day.get(report.since.isoformat(), Totals())
        return Totals()

    async def _send(
        self, alert: Alert, channels: Iterable[Channel], notes: Notes, dry_run: bool = False
    ) -> list[Sending]:
        if dry_run:
            return [Sending(channel, alert) for channel in channels]
        return await asyncio.gather(*(self._send_to(c, alert, notes) for c in channels))

    async def _send_to(self, channel: Channel, alert: Alert, notes: Notes) -> Sending:
        try:
            await self.channels.send(channel, alert)
        except Exception as error:
            failure = as_tray_error(error)
            pause = failure.pause_seconds if isinstance(failure, AlertFailed) else 0
            notes.paused_until[channel] = time.time() + (pause or _USUAL_PAUSE_SECONDS)
            notes.paused_with = self.channels.set_up()
            problem = f"An alert did not reach {channel}. {failure}"
            log.warning("%s", problem)
            with suppress(OSError):
                await asyncio.to_thread(audit.record, self._engine.sources.folder, "lost", problem)
            return Sending(channel, alert, failure)
        notes.paused_until.pop(channel, None)
        return Sending(channel, alert)
