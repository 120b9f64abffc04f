"""Reaches Perplexity with the settings and the key that apply now."""

import asyncio
import hashlib
import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mcp_host.config.api_key import clean_api_key
from mcp_host.config.credentials import Credentials, Origin
from mcp_host.config.key_choice import choose_key
from mcp_host.config.settings import Settings
from mcp_host.config.sources import Configuration, SettingsSources
from mcp_host.errors import KeyRejected, NoKey, SettingsError
from mcp_host.models.question import Answer, Question
from mcp_host.redaction import register_secret
from mcp_host.upstream import agent, dispatch
from mcp_host.upstream.sessions import Sessions
from mcp_host.upstream.trace import Trace

if TYPE_CHECKING:
    from mcp_host.simulator.demo import Demo

KeyProvider = Callable[[], str | Awaitable[str | None] | None]


@dataclass(frozen=True)
class Grant:
    """A key together with the settings that it was chosen for."""

    configuration: Configuration
    key: str = field(repr=False)
    origin: Origin | None = None

    @property
    def account(self) -> str:
        """Tells accounts apart, without giving the key away."""
        named = f"{self.configuration.settings.base_url} {self.key}"
        return hashlib.sha256(named.encode()).hexdigest()[:24]


class Gateway:
    def __init__(
        self,
        sources: SettingsSources,
        credentials: Credentials,
        key_provider: KeyProvider | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.sources = sources
        self.configuration = Configuration(environment=sources.environment())
        self.settings_error: SettingsError | None = None
        self.demo: Demo | None = None
        self._credentials = credentials
        self._key_provider = key_provider
        self._account = Sessions(credentials, headers or {})

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    async def open(self) -> None:
        if self.sources.demo:
            from mcp_host.simulator.demo import Demo

            self.demo = await Demo.start()
        await self.load_settings(is_first=True)

    async def close(self) -> None:
        await self._account.close()
        if self.demo:
            await self.demo.listener.stop()

    async def load_settings(self, *, is_first: bool = False) -> None:
        """Read the settings, and later the keyring, afresh. A fault is kept in `settings_error`."""
        self._file_as_loaded = self._file_stamp()
        try:
            configuration = await asyncio.to_thread(self.sources.load)
            self.settings_error = None
        except SettingsError as error:
            configuration, self.settings_error = self.configuration, error
            if is_first:
                configuration = await asyncio.to_thread(self.sources.load_valid_parts)
        self.configuration = self.demo.redirect(configuration) if self.demo else configuration
        self._credentials.clear_cache()

    @property
    def settings_file_changed(self) -> bool:
        return not self.sources.embedded and self._file_stamp() != self._file_as_loaded

    def _file_stamp(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            facts = self.sources.file.stat()
            return facts.st_mtime_ns, facts.st_size, facts.st_ino
        return None

    def drop_connections(self) -> None:
        """The next request chooses its route and connects afresh, as after a change of settings."""
        self.configuration = replace(self.configuration)

    def require_settings(self) -> None:
        """Defaults might bypass the proxy or the budget in a broken file, so nothing is sent."""
        if self.settings_error:
            raise self.settings_error.with_traceback(None)

    async def grant(self) -> Grant:
        self.require_settings()
        configuration = self.configuration
        if self._key_provider:
            return Grant(configuration, await _provided_key(self._key_provider))
        found = await choose_key(self._credentials, configuration)
        return (
            Grant(configuration, found.value, found.origin) if found else Grant(configuration, "")
        )

    async def check_access(self, grant: Grant, trace: Trace | None = None) -> None:
        async with self._account.client(grant.configuration, grant.key, trace or Trace()) as client:
            await dispatch.check_access(client, grant.configuration.settings)

    async def answer(self, grant: Grant, question: Question, trace: Trace) -> Answer:
        settings = grant.configuration.settings
        if trace.run_id:
            _require_agent(settings)
        try:
            async with self._account.client(grant.configuration, grant.key, trace) as client:
                answer = await dispatch.answer(client, question, settings)
        except KeyRejected:
            self._credentials.clear_cache()  # the advice is to store another
            raise
        return self.demo.mark(answer) if self.demo else answer

    async def stop_run(self, grant: Grant, run_id: str) -> bool:
        """False if the run had already ended."""
        _require_agent(grant.configuration.settings)
        async with self._account.client(grant.configuration, grant.key, Trace()) as client:
            return await agent.cancel_run(client, run_id)


def _require_agent(settings: Settings) -> None:
    if settings.backend != "agent":
        raise SettingsError(
            "This run was started at Perplexity, but a Sonar proxy is now in use.",
            "Switch back to Perplexity to reach it.",
        )


async def _provided_key(provider: KeyProvider) -> str:
    """There is no fallback to another key, which would bill the wrong account."""
    provided = provider()
    if inspect.isawaitable(provided):
        provided = await provided
    if not provided:
        raise NoKey("The key provider gave no API key.", "Supply one for this caller.")
    key = clean_api_key(provided, "The provided key")
    register_secret(key)
    return key
