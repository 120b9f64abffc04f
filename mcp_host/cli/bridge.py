"""`bridge`: what clients launch."""

import argparse
import sys

from mcp_host import paths
from mcp_host.cli.options import Commands


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("bridge", help="relay stdio to the app, starting it if need be")
    parser.add_argument("--client", metavar="NAME", help="what to call the client in the log")
    parser.add_argument(
        "--home",
        metavar="FOLDER",
        default=argparse.SUPPRESS,
        help=f"stands in for {paths.HOME_VARIABLE}",
    )
    parser.set_defaults(run=run_bridge)


def run_bridge(arguments: argparse.Namespace) -> int:
    from mcp_host.bridge.relay import Relay

    Relay(sys.stdout.buffer, arguments.client).run(sys.stdin.buffer)
    return 0
