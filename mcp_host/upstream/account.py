"""Keeps the connection and the limiter that go with the current settings and key."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import lru_cache

from mcp_host.config.api_key import KEYS_URL
from mcp_host.config.credentials import Credential, Credentials, Secret
from mcp_host.config.sources import Configuration
from mcp_host.errors import KeyringUnavailable, NoKey
from mcp_host.upstream.client import Client
from mcp_host.upstream.connection import Connection
from mcp_host.upstream.limiter import Limiter
from mcp_host.upstream.models import Report
from mcp_host.upstream.proxy import choose_proxy
from mcp_host.upstream.route import Route


class Account:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        self._limiter_for = lru_cache(maxsize=256)(lambda _key: Limiter())

    async def key(self, configuration: Configuration) -> Credential:
        """Raises NoKey, MalformedKey or KeyringUnavailable."""
        try:
            found = await self._credentials.find(Secret.API_KEY, configuration.environment)
        except KeyringUnavailable as error:
            raise KeyringUnavailable(
                f"No API key could be read. {error.what}",
                f"{error.remedy} Or set PERPLEXITY_API_KEY, or paste a key for this run only on "
                "Perplexity Tray's API key page.",
            ) from None
        if found is None:
            raise NoKey(
                "No Perplexity API key has been added yet.",
                f"Get one at {KEYS_URL} and paste it on Perplexity Tray's API key page. Without "
                "the window, run `perplexity-tray key set` or set PERPLEXITY_API_KEY.",
            )
        return found

    @asynccontextmanager
    async def client(
        self, configuration: Configuration, key: str, report: Report = lambda _: None
    ) -> AsyncIterator[Client]:
        connection = await self._connect(configuration)
        async with connection.in_use():
            headers = {"Authorization": f"Bearer {key}"}
            yield Client(connection, self._limiter_for(key), headers, report)

    async def reconnect(self) -> None:
        """Have the next call work out its route afresh. Calls under way finish on the old one."""
        async with self._connecting:
            old, self._connection = self._connection, None
        if old:
            await old.retire()

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _connect(self, configuration: Configuration) -> Connection:
        async with self._connecting:
            if self._connection is None:
                route = await self._route(configuration)
                self._connection = await asyncio.to_thread(Connection, route)
            return self._connection

    async def _route(self, configuration: Configuration) -> Route:
        settings, environment = configuration.settings, configuration.environment
        proxy = await asyncio.to_thread(
            choose_proxy, settings.proxy, settings.base_url, environment
        )
        if proxy and proxy.user and not proxy.password and settings.proxy != "system":
            stored = await self._credentials.find(Secret.PROXY_PASSWORD, environment)
            proxy = replace(proxy, password=stored.value if stored else "")
        return Route(settings.base_url, proxy)
