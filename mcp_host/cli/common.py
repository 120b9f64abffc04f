"""What several commands share: options, output, and a `Core` of their own."""

import argparse
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from mcp_host.system import paths

if TYPE_CHECKING:
    from mcp_host.app.core import Core

T = TypeVar("T")
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_demo(parser: argparse.ArgumentParser) -> None:
    # No default, which would undo a --demo given before the command.
    parser.add_argument(
        "--demo", action="store_true", default=argparse.SUPPRESS, help="use the simulator"
    )


def add_home(parser: argparse.ArgumentParser) -> None:
    purpose = f"stands in for {paths.HOME_VARIABLE}"
    parser.add_argument("--home", metavar="FOLDER", default=argparse.SUPPRESS, help=purpose)


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2, default=str), flush=True)


def run_on_core(arguments: argparse.Namespace, action: Callable[["Core"], Awaitable[T]]) -> T:
    """Run `action` on a new `Core`, which shares the running app's files."""
    import asyncio

    from mcp_host.app.core import Core
    from mcp_host.config.sources import SettingsSources

    async def run() -> T:
        async with Core(SettingsSources(demo=arguments.demo)) as core:
            return await action(core)

    return asyncio.run(run())
