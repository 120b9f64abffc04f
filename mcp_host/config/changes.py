"""Stores a change of settings together with the secrets that belong to it."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from mcp_host.config import settings_file
from mcp_host.config.alert_settings import keep_addresses_secret
from mcp_host.config.api_key import clean_api_key
from mcp_host.config.credentials import Credentials, Secret
from mcp_host.config.proxy_address import ProxyAddress
from mcp_host.config.sources import validate_changes


async def save_changes(
    file: Path,
    credentials: Credentials,
    changes: Mapping[str, object],
    secrets: Mapping[Secret, str],
    *,
    this_run_only: bool,
) -> None:
    """An empty secret keeps the stored one. `this_run_only` applies to the secrets alone."""
    stored = validate_changes(changes)
    given = {secret: value for secret, value in secrets.items() if value}
    if Secret.SONAR_KEY in given:
        given[Secret.SONAR_KEY] = clean_api_key(given[Secret.SONAR_KEY])
    if stored.get("proxy", "system") not in ("system", "none"):
        proxy = ProxyAddress.parse(str(stored["proxy"]))
        stored["proxy"] = proxy.url_without_password
        if proxy.password:
            given.setdefault(Secret.PROXY_PASSWORD, proxy.password)
    await keep_addresses_secret(stored, credentials, this_run_only=this_run_only)
    for secret, value in given.items():
        await credentials.store(secret, value, this_run_only=this_run_only)
    if stored:
        await asyncio.to_thread(settings_file.write_values, file, stored)
