"""`clients`, `connect` and `disconnect`."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from mcp_host.cli.options import Commands, add_json, print_json
from mcp_host.errors import InvalidInput, TrayError, as_tray_error

if TYPE_CHECKING:
    from mcp_host.clients.catalog import ClientApp
    from mcp_host.clients.connections import Change


def add_commands(commands: Commands) -> None:
    listing = commands.add_parser("clients", help="list the AI clients and their state")
    add_json(listing)
    listing.set_defaults(run=run_list)
    connect = commands.add_parser("connect", help="add this app to clients")
    connect.add_argument(
        "--replace", action="store_true", help="replace another server named perplexity"
    )
    connect.set_defaults(run=run_connect)
    disconnect = commands.add_parser("disconnect", help="remove this app from clients")
    disconnect.set_defaults(run=run_disconnect)
    for parser in (connect, disconnect):
        parser.add_argument("clients", nargs="+", metavar="CLIENT", help="as `clients` lists them")


def run_list(arguments: argparse.Namespace) -> int:
    from mcp_host.clients.connections import all_statuses

    statuses = all_statuses()
    if arguments.json:
        print_json(
            [
                {
                    "id": found.client.id,
                    "name": found.client.name,
                    "state": found.state,
                    "detail": found.detail,
                    "files": found.files,
                }
                for found in statuses
            ]
        )
        return 0
    for found in statuses:
        files = ", ".join(map(str, found.files))
        print(f"{found.client.id:16}{found.state:15}{found.detail or files}")
    return 0


def run_connect(arguments: argparse.Namespace) -> int:
    from mcp_host.clients.connections import connect

    return _for_each(arguments.clients, lambda client: connect(client, replace=arguments.replace))


def run_disconnect(arguments: argparse.Namespace) -> int:
    from mcp_host.clients.connections import disconnect

    return _for_each(arguments.clients, disconnect)


def _for_each(names: list[str], action: Callable[["ClientApp"], "Change"]) -> int:
    """One client's failure stops no other."""
    from mcp_host.clients.catalog import CLIENTS

    exit_code = 0
    for name in names:
        try:
            client = CLIENTS.get(name.strip(", ").lower().replace(" ", "-"))
            if client is None:
                raise InvalidInput(f"There is no client {name}.", f"Use {', '.join(CLIENTS)}.")
            change = action(client)
        except (TrayError, OSError) as error:
            print(as_tray_error(error), file=sys.stderr)
            exit_code = 1
        else:
            print(change.message, *(f"Backup: {path}" for path in change.backups), sep="\n  ")
    return exit_code
