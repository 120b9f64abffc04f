"""Wires settings, key, runs, history and health on one asyncio loop, with no listener."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from mcp_host.alerts.notifier import Notifier
from mcp_host.bookkeeper import Bookkeeper
from mcp_host.config.alert_settings import SECRET_SETTINGS
from mcp_host.config.api_key import clean_api_key, looks_like_perplexity_key
from mcp_host.config.changes import save_changes
from mcp_host.config.credentials import VARIABLES, Credentials, Origin, Secret
from mcp_host.config.os_keyring import OsKeyring
from mcp_host.config.sources import SettingsSources
from mcp_host.engine import Engine, Grant, KeyProvider
from mcp_host.errors import KeyRejected, SettingsError, TrayError
from mcp_host.health.calls import CallRecord
from mcp_host.health.checks import check_way_to_answers
from mcp_host.health.monitor import Monitor
from mcp_host.health.status import Check
from mcp_host.limits import allow_enough_sockets
from mcp_host.logs import set_log_level
from mcp_host.runs.live_run import LiveRun
from mcp_host.runs.manager import Runs
from mcp_host.runs.owners import Owner
from mcp_host.runs.roster import Roster
from mcp_host.store.database import Database
from mcp_host.store.history import History
from mcp_host.store.journal import Journal
from mcp_host.store.run import Run
from mcp_host.upstream.models import Mode

_BURST_SECONDS = 0.05  # runs change far more often than a front end can show


@dataclass(frozen=True)
class SavedKey:
    """What to tell the person. `verified` means that all is well."""

    message: str
    verified: bool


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
        self.engine = Engine(sources, self._credentials, key_provider, headers)
        self.journal = Journal(self.database)
        self.history = History(self.database)
        owner = Owner(None if sources.embedded else sources.folder / "owners")
        self.roster = Roster(self.engine, self.journal, owner, self._run_changed)
        self.runs = Runs(self.engine, self.journal, self.roster)
        self._calls = CallRecord(None if sources.embedded else sources.folder)
        self.monitor = Monitor(self._run_checks, self._calls, on_change)
        self.notifier = Notifier(self.engine, self._credentials, self.history)
        self.bookkeeper = Bookkeeper(
            self.engine, self.database, self.journal, self.roster, self.monitor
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
        await self.roster.close()
        self.monitor.stop()
        await self.journal.save_backlog()
        await self.engine.close()
        await self.database.close()

    def stay(self) -> None:
        """For a process that lives on: pick up the runs that others left, and keep the books."""
        self._bookkeeping = asyncio.create_task(self.bookkeeper.run())

    async def reload(self) -> None:
        await self.engine.load_settings()
        self._apply_log_level()
        await self.bookkeeper.update()
        self.recheck()

    async def follow_settings_file(self) -> None:
        """Before each call, so that a budget or privacy switch set elsewhere holds here too."""
        async with self._following:
            if self.engine.settings_file_changed:
                await self.engine.load_settings()
                self._apply_log_level()
                self.bookkeeper.update_soon(tidy=True)
                if self.monitor.health:
                    self.monitor.check_soon()

    def recheck(self) -> None:
        self.bookkeeper.update_soon(tidy=True)
        self.monitor.check_soon()

    async def save_settings(
        self, changes: Mapping[str, object], secrets: Mapping[Secret, str], *, this_run_only: bool
    ) -> None:
        if any(secrets.values()) or changes.keys() & SECRET_SETTINGS:
            self._refuse_in_demo()
        await save_changes(
            self.sources.file, self._credentials, changes, secrets, this_run_only=this_run_only
        )

    async def save_key(self, pasted: str, *, this_run_only: bool = False) -> SavedKey:
        """A key that Perplexity rejects is not saved, so a slip cannot replace a good one."""
        self._refuse_in_demo()
        key = clean_api_key(pasted)
        doubt = await self._doubt_about(key)
        await self._credentials.store(Secret.API_KEY, key, this_run_only=this_run_only)
        if VARIABLES[Secret.API_KEY] in self.engine.configuration.environment:
            doubt += f" {VARIABLES[Secret.API_KEY]} is set, and is used instead while it is."
        place = "kept for this run only" if this_run_only else "saved in the system keyring"
        message = f"The key is {place}.{doubt}" if doubt else f"The key works, and is {place}."
        return SavedKey(message, verified=not doubt)

    async def remove_key(self, secret: Secret = Secret.API_KEY) -> None:
        self._refuse_in_demo()
        await self._credentials.remove(secret)

    async def _doubt_about(self, key: str) -> str:
        if self.engine.settings.backend == "sonar":
            return " It is neither checked nor used while answers come from a Sonar proxy."
        try:
            self.engine.require_settings()
            await self.engine.check_access(Grant(self.engine.configuration, key))
        except KeyRejected as error:
            odd = "" if looks_like_perplexity_key(key) else " Its keys start with pplx-."
            raise KeyRejected(f"{error.what}{odd} It was not saved.", error.remedy) from None
        except TrayError as error:
            return f" The check did not pass: {error}"
        return ""

    def _refuse_in_demo(self) -> None:
        if self.sources.demo:
            raise SettingsError("The demo uses no key.", "Quit, and start without --demo.")

    def _apply_log_level(self) -> None:
        if not self.sources.embedded:
            set_log_level(self.engine.settings.log_level)

    def _keyring_unlocked(self) -> None:
        self._credentials.forget_what_was_read()
        self.recheck()

    async def _run_checks(self) -> list[Check]:
        if self.engine.settings_error and self.engine.settings_file_changed:
            await self.engine.load_settings()  # it may have been mended
        checks, grant = await check_way_to_answers(self.engine)
        self.key_origin = grant.origin if grant else None
        self._calls.recall(grant)
        return checks

    def _run_changed(self, live: LiveRun) -> None:
        if live.is_over and live.run.mode is Mode.RESEARCH:
            self.ended_research.append(live.run)
        if live.is_over:
            self.last_finished = live.run
            self.monitor.call_ended(live)
            self.bookkeeper.update_soon()
        if not self._change_is_due:
            self._change_is_due = True
            asyncio.get_running_loop().call_later(_BURST_SECONDS, self._tell_of_change)

    def _tell_of_change(self) -> None:
        self._change_is_due = False
        self._on_change()
