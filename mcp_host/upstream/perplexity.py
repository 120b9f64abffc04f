"""Gets one question answered: picks the API, sets the deadline, and keeps what arrived."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp_host.config.settings import Settings
from mcp_host.errors import EmptyAnswer, ServerFault, TimedOut, TrayError, Unreachable
from mcp_host.upstream import agent
from mcp_host.upstream.client import Client
from mcp_host.upstream.models import Answer, Mode, Question
from mcp_host.upstream.search import search

_CHECK_SECONDS = 15
_EFFORTS = {Mode.ASK: "fast", Mode.REASON: "medium", Mode.RESEARCH: "high"}


async def check_access(client: Client, settings: Settings) -> None:
    """Raises what would stop a question, as far as a free call can tell."""
    seconds = min(_CHECK_SECONDS, settings.timeout_seconds)
    try:
        async with asyncio.timeout(seconds):
            await agent.check_key(client)
    except TimeoutError:
        route = client.connection.route
        raise Unreachable(
            f"{route.name} at {route.location} did not reply within {seconds:g} s.",
            "Check the internet connection and the proxy.",
        ) from None


async def answer(client: Client, question: Question, settings: Settings) -> Answer:
    try:
        return await _attempt(client, question, settings)
    except (ServerFault, EmptyAnswer):
        if question.mode is not Mode.ASK:
            raise
    # An ask costs a fifth of a cent, so it is worth the risk of paying twice.
    client.report("Asking again")
    return await _attempt(client, question, settings)


async def _attempt(client: Client, question: Question, settings: Settings) -> Answer:
    if question.mode is Mode.SEARCH:
        async with _deadline(client, question.mode, settings):
            return await search(client, question)
    run = agent.AgentRun(client, question, _EFFORTS[question.mode])
    try:
        async with _deadline(client, question.mode, settings):
            return await run.finish()
    except TrayError as error:
        partial = run.so_far()
        if isinstance(error, EmptyAnswer) or not partial.text.strip():
            raise
        return partial.cut_short(str(error))


@asynccontextmanager
async def _deadline(client: Client, mode: Mode, settings: Settings) -> AsyncIterator[None]:
    name = "research_timeout_seconds" if mode is Mode.RESEARCH else "timeout_seconds"
    seconds: float = getattr(settings, name)
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        alias = "" if mode is Mode.RESEARCH else ", or PERPLEXITY_TIMEOUT_MS"
        raise TimedOut(
            f"{client.connection.route.name} did not finish within {seconds:g} s.",
            f"Ask again, or raise `{name}` (on the Network page{alias}).",
        ) from None
