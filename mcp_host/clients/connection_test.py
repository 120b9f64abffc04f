"""Tests a connected client: uses its entry as the client would, and lists the tools."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TextIO

import httpx2
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from mcp_host.clients.catalog import ClientApp
from mcp_host.clients.changes import Change
from mcp_host.clients.entry import Entry, is_ours, uses_http
from mcp_host.clients.last_use import unrecorded
from mcp_host.clients.server_cache import servers_in
from mcp_host.clients.status import State, status
from mcp_host.errors import ClientConfigError, ServerStopped
from mcp_host.redaction import redact

_SECONDS = 40  # the bridge waits 25 s for the app to start
_LONGEST_CAUSE = 300


def try_connection(client: ClientApp) -> Change:
    """Say that the client's entry works, or raise ClientConfigError. It costs nothing."""
    found = status(client)
    files = [] if found.state is State.UNREADABLE else found.files
    entries = {path: servers_in(client, path).entry for path in files}
    if not (ours := {path: entry for path, entry in entries.items() if is_ours(entry)}):
        raise ClientConfigError(f"{client.name} is not connected.", found.detail or "Connect it.")
    with unrecorded(client.caller_name):
        counts = [_count_tools(client, path, entry) for path, entry in ours.items()]
    if found.state is not State.CONFIGURED:
        raise ClientConfigError(f"{client.name}'s entry starts, but is not in order.", found.detail)
    return Change(f"{client.name}'s entry works: the app answers, and lists {counts[0]} tools.")


def _count_tools(client: ClientApp, path: Path, entry: Entry) -> int:
    async def count(errors: TextIO) -> int:
        async with asyncio.timeout(_SECONDS), _session(client, path, entry, errors) as session:
            tools = (await session.list_tools()).tools
            # A bridge lists the tools even if the app cannot start. Only the app answers this.
            reply = await session.call_tool("perplexity_result", {"id": "run_0"})
        if (text := getattr(reply.content[0], "text", "")).startswith(f"[{ServerStopped.code}]"):
            raise RuntimeError(text.partition(" ")[2])
        return len(tools)

    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return asyncio.run(count(errors))
        except Exception as error:
            errors.seek(0)
            printed = " ".join(errors.read().split())[-_LONGEST_CAUSE:]
            raise ClientConfigError(
                redact(f"{client.name}'s entry does not work: {printed or _cause(error)}"),
                f"Check that Perplexity Tray is open, and the entry in {path}. Connecting "
                f"{client.name} again repairs it.",
            ) from None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"there was no answer in {_SECONDS} s."
    return f"{str(error)[:_LONGEST_CAUSE].rstrip('.') or type(error).__name__}."


@asynccontextmanager
async def _session(
    client: ClientApp, path: Path, entry: Entry, errors: TextIO
) -> AsyncIterator[Client]:
    if uses_http(entry) and (form := client.http_form(path)):
        async with (
            httpx2.AsyncClient(headers=entry[form.headers_key], trust_env=False) as http,
            Client(streamable_http_client(entry[form.url_key], http_client=http)) as session,
        ):
            yield session
    else:
        async with Client(stdio_client(_launch(client, entry), errors), mode="legacy") as session:
            yield session


def _launch(client: ClientApp, entry: Entry) -> StdioServerParameters:
    """Describe the process that the client would start. The SDK adds what every client passes."""
    words = entry["command"].split() if client.splits_command else [entry["command"]]
    if client.flatpak:
        words = ["flatpak", "run", f"--command={words[0]}", client.flatpak]
    passed = os.environ if client.passes_environment else entry.get(client.variables_key, ())
    variables = {name: value for name, value in os.environ.items() if name in passed}
    variables |= {name: str(value) for name, value in entry.get("env", {}).items()}
    return StdioServerParameters(
        command=words[0],
        args=[*words[1:], *entry["args"]],
        env=variables,
        cwd=entry.get("cwd") or Path.home(),
    )
