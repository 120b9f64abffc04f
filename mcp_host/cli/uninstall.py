"""`quit` and `uninstall`."""

import argparse
import sys

from mcp_host.cli.common import Commands
from mcp_host.errors import TrayError


def add_commands(commands: Commands) -> None:
    commands.add_parser("quit", help="quit the running app or server").set_defaults(run=run_quit)
    parser = commands.add_parser(
        "uninstall", help="quit, and remove our client entries, hook, timer and login item"
    )
    parser.add_argument(
        "--delete-data", action="store_true", help="also delete the key, history and settings"
    )
    parser.set_defaults(run=run_uninstall)


def run_quit(_: argparse.Namespace) -> int:
    from mcp_host.system.instance import quit_running_app

    print(f"Perplexity Tray {'has quit' if quit_running_app() else 'was not running'}.")
    return 0


def run_uninstall(arguments: argparse.Namespace) -> int:
    from mcp_host.install.uninstall import uninstall
    from mcp_host.system.instance import quit_running_app

    quit_running_app()
    exit_code = 0
    for outcome in uninstall(delete_data=arguments.delete_data):
        if isinstance(outcome, TrayError):
            print(outcome, file=sys.stderr)
            exit_code = 1
        else:
            print(outcome.message)
    return exit_code
