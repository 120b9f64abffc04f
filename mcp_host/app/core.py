"""Wires settings, key, runs, history and health on one asyncio loop, with no listener."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from typing import Self

from mcp_host.alerts.notifier import Notifier
from mcp_host.app.housekeeping import Housekeeping
from mcp_host.app.settings_writer import SettingsWriter
from mcp_host.config.credentials import Credentials, Origin
from mcp_host.config.os_keyring import OsKeyring
from mcp_host.config.sources import SettingsSources
from mcp_host.health.call_faults import CallFaults
from mcp_host.health.checks import check_settings_key_and_api
from mcp_host.health.monitor import Monitor
from mcp_host.models.health import Check
from mcp_host.models.modes import Mode
from mcp_host.models.run import Run
from mcp_host.runs.live_run import LiveRun
from mcp_host.runs.manager import Runs
from mcp_host.runs.owner_lock import OwnerLock
from mcp_host.runs.registry import Registry
from mcp_host.store.database import Database
from mcp_host.store.history import History
from mcp_host.store.journal import Journal
from mcp_host.system.logs import set_log_level
from mcp_host.system.processes import allow_enough_sockets
from mcp_host.upstream.gateway import Gateway, KeyProvider

_BURST_SECONDS = 0.05  # runs change far more often than a front end can show


class Core:
    def __init__(
        self,
        sources: SettingsSources,
        on_change: Callable[[], None] = lambda: None,
        key_provider: KeyProvider | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.sources = sources
        self.key_origin: Origin | None = None
        self.last_finished: Run | None = None
        self.ended_research: deque[Run] = deque(maxlen=5)
        self._on_change = on_change
        keyring = None if sources.embedded else OsKeyring(on_late_reply=self._keyring_unlocked)
        self._credentials = Credentials(keyring)
        self.database = Database(None if sources.embedded else sources.folder / "history.db")
        self.engine = Gateway(sources, self._credentials, key_provider, headers)
        self.settings_writer = SettingsWriter(self.engine, self._credentials)
        self.journal = Journal(self.database)
        self.history = History(self.database)
        owner = OwnerLock(None if sources.embedded else sources.folder / "owners")
        self.registry = Registry(self.engine, self.journal, owner, self._run_changed)
        self.runs = Runs(self.engine, self.journal, self.registry)
        self._calls = CallFaults(None if sources.embedded else sources.folder)
        self.monitor = Monitor(self._run_checks, self._calls, on_change)
        self.notifier = Notifier(self.engine, self._credentials, self.history)
        self.housekeeping = Housekeeping(
            self.engine, self.database, self.journal, self.registry, self.monitor
        )
        self._change_is_due = False
        self._following = asyncio.Lock()
        self._bookkeeping: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        if not self.sources.embedded:
            allow_enough_sockets()
        await self.engine.open()
        self._apply_log_level()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._bookkeeping:
            self._bookkeeping.cancel()
        await self.registry.close()
        self.monitor.stop()
        await self.journal.save_backlog()
        await self.engine.close()
        await self.database.close()

    def start_housekeeping(self) -> None:
        """For a process that lives on: pick up the runs that others left, and keep the books."""
        self._bookkeeping = asyncio.create_task(self.housekeeping.run())

    async def reload(self) -> None:
        await self.engine.load_settings()
        self._apply_log_level()
        await self.housekeeping.update()
        self.recheck()

    async def follow_settings_file(self) -> None:
        """Before each call, so that a budget or privacy switch set elsewhere holds here too."""
        async with self._following:
            if self.engine.settings_file_changed:
                await self.engine.load_settings()
                self._apply_log_level()
                self.housekeeping.update_soon(tidy=True)
                if self.monitor.health:
                    self.monitor.check_soon()

    def recheck(self) -> None:
        self.housekeeping.update_soon(tidy=True)
        self.monitor.check_soon()

    def _apply_log_level(self) -> None:
        if not self.sources.embedded:
            set_log_level(self.engine.settings.log_level)

    def _keyring_unlocked(self) -> None:
        self._credentials.clear_cache()
        self.recheck()

    async def _run_checks(self) -> list[Check]:
        if self.engine.settings_error and self.engine.settings_file_changed:
            await self.engine.load_settings()  # it may have been mended
        checks, grant = await check_settings_key_and_api(self.engine)
        self.key_origin = grant.origin if grant else None
        self._calls.load(grant)
        return checks

    def _run_changed(self, live: LiveRun) -> None:
        if live.is_over and live.run.mode is Mode.RESEARCH:
            self.ended_research.append(live.run)
        if live.is_over:
            self.last_finished = live.run
            self.monitor.call_ended(live)
            self.housekeeping.update_soon()
        if not self._change_is_due:
            self._change_is_due = True
            asyncio.get_running_loop().call_later(_BURST_SECONDS, self._tell_of_change)

    def _tell_of_change(self) -> None:
        self._change_is_due = False
        self._on_change()
