"""Settings, key, health and questions on one asyncio loop, with no listener and no thread."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from mcp_host.config import settings_file
from mcp_host.config.api_key import clean_api_key, looks_like_perplexity_key
from mcp_host.config.credentials import VARIABLES, Credentials, Origin, Secret
from mcp_host.config.os_keyring import OsKeyring
from mcp_host.config.proxy_address import ProxyAddress
from mcp_host.config.settings import Settings
from mcp_host.config.sources import Configuration, SettingsSources, validate_changes
from mcp_host.errors import KeyRejected, SettingsError, TrayError, as_tray_error
from mcp_host.health.monitor import Monitor
from mcp_host.health.status import Check, Subject
from mcp_host.logs import set_log_level
from mcp_host.upstream import perplexity
from mcp_host.upstream.account import Account
from mcp_host.upstream.models import Answer, Mode, Question, Report

if TYPE_CHECKING:
    from mcp_host.demo import Demo

log = logging.getLogger(__name__)

_KEY_PLACES = {
    Origin.KEYRING: "Stored in the system keyring.",
    Origin.THIS_RUN: "Kept in memory for this run only.",
    Origin.ENVIRONMENT: "Taken from the environment.",
}


@dataclass(frozen=True)
class SavedKey:
    """What to tell the person. `verified` means that all is well."""

    message: str
    verified: bool


class Core:
    def __init__(self, sources: SettingsSources, on_change: Callable[[], None] = lambda: None):
        self.sources = sources
        self.configuration = Configuration(environment=sources.environment())
        self.settings_error: SettingsError | None = None
        self.key_origin: Origin | None = None
        self.monitor = Monitor(self._run_checks, on_change)
        self._credentials = Credentials(OsKeyring(on_late_reply=self._keyring_unlocked))
        self._account = Account(self._credentials)
        self._demo: Demo | None = None

    async def __aenter__(self) -> Self:
        if self.sources.demo:
            from mcp_host.demo import Demo

            self._demo = await Demo.start()
        await self.load_settings()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.monitor.stop()
        await self._account.close()
        if self._demo:
            await self._demo.listener.stop()

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    def require_settings(self) -> None:
        """Defaults might bypass the proxy that a broken file names, so nothing is sent."""
        if self.settings_error:
            raise self.settings_error.with_traceback(None)

    async def answer(self, question: Question, report: Report) -> Answer:
        self.require_settings()
        configuration = self.configuration
        try:
            key = await self._account.key(configuration)
            async with self._account.client(configuration, key.value, report) as client:
                answer = await perplexity.answer(client, question, configuration.settings)
        except TrayError as error:
            self.monitor.call_failed(error)
            raise
        # Search also runs on sign-up credit, which answers do not.
        self.monitor.call_succeeded(proves_credit=question.mode is not Mode.SEARCH)
        return self._demo.mark(answer) if self._demo else answer

    async def load_settings(self) -> None:
        """Read the settings, and later the keyring, afresh. A fault is kept in `settings_error`."""
        try:
            configuration = await asyncio.to_thread(self.sources.load)
            self.settings_error = None
        except SettingsError as error:
            configuration, self.settings_error = self.configuration, error
        self.configuration = self._demo.redirect(configuration) if self._demo else configuration
        set_log_level(self.settings.log_level)
        self._credentials.forget_what_was_read()
        await self._account.reconnect()

    async def save_settings(
        self, changes: Mapping[str, object], proxy_password: str, *, this_run_only: bool
    ) -> None:
        """An empty `proxy_password` keeps the stored one."""
        stored = validate_changes(changes)
        if stored.get("proxy", "system") not in ("system", "none"):
            proxy = ProxyAddress.parse(str(stored["proxy"]))
            stored["proxy"] = proxy.url_without_password
            proxy_password = proxy_password or proxy.password
        if proxy_password:
            secret = Secret.PROXY_PASSWORD
            await self._credentials.store(secret, proxy_password, this_run_only=this_run_only)
        await asyncio.to_thread(settings_file.write_values, self.sources.file, stored)

    async def save_key(self, pasted: str, *, this_run_only: bool = False) -> SavedKey:
        """A key that Perplexity rejects is not saved, so a slip cannot replace a good one."""
        self._refuse_in_demo()
        key = clean_api_key(pasted)
        doubt = ""
        try:
            await self._check_access(key)
        except KeyRejected as error:
            odd = "" if looks_like_perplexity_key(key) else " Its keys start with pplx-."
            raise KeyRejected(f"{error.what}{odd} It was not saved.", error.remedy) from None
        except TrayError as error:
            doubt = f" The check did not pass: {error}"
        await self._credentials.store(Secret.API_KEY, key, this_run_only=this_run_only)
        self.monitor.key_changed()
        if VARIABLES[Secret.API_KEY] in self.configuration.environment:
            doubt += f" {VARIABLES[Secret.API_KEY]} is set, and is used instead while it is."
        place = "kept for this run only" if this_run_only else "saved in the system keyring"
        message = f"The key is {place}.{doubt}" if doubt else f"The key works, and is {place}."
        return SavedKey(message, verified=not doubt)

    async def remove_key(self) -> None:
        self._refuse_in_demo()
        await self._credentials.remove(Secret.API_KEY)
        self.monitor.key_changed()

    def _refuse_in_demo(self) -> None:
        if self._demo:
            raise SettingsError("The demo uses no key.", "Quit, and start without --demo.")

    def _keyring_unlocked(self) -> None:
        self._credentials.forget_what_was_read()
        self.monitor.check_soon()

    async def _check_access(self, key: str) -> None:
        self.require_settings()
        async with self._account.client(self.configuration, key) as client:
            await perplexity.check_access(client, self.settings)

    async def _run_checks(self) -> list[Check]:
        """Each check needs the one before it, so the first failure ends the round."""
        checks, subject = [], Subject.SETTINGS
        try:
            self.require_settings()
            checks.append(Check.passed(subject, "The settings are valid."))
            subject = Subject.KEY
            key = await self._account.key(self.configuration)
            self.key_origin = key.origin
            place = "The demo needs no key." if self._demo else _KEY_PLACES[key.origin]
            checks.append(Check.passed(subject, place))
            subject = Subject.API
            await self._check_access(key.value)
            reached = "The simulator answers." if self._demo else "Reached, and it accepts the key."
            checks.append(Check.passed(subject, reached))
        except Exception as error:
            if not isinstance(error, TrayError):
                log.exception("A health check failed unexpectedly.")
            if subject is Subject.KEY:
                self.key_origin = None
            checks.append(Check.failed(subject, as_tray_error(error)))
        return checks
