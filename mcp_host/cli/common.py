"""Runs a command's work on a core of its own, which shares the running app's files."""

import argparse
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from mcp_host.app.core import Core

T = TypeVar("T")


def with_core(arguments: argparse.Namespace, action: Callable[["Core"], Awaitable[T]]) -> T:
    import asyncio

    from mcp_host.app.core import Core
    from mcp_host.config.sources import SettingsSources

    async def run() -> T:
        async with Core(SettingsSources(demo=arguments.demo)) as core:
            return await action(core)

    return asyncio.run(run())


def printable(text: str) -> str:
    """Web text without the control characters that a terminal would obey."""
    import re

    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
