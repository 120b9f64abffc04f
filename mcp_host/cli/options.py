"""Options that several commands share."""

import argparse
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_demo(parser: argparse.ArgumentParser) -> None:
    # No default, which would undo a --demo given before the command.
    parser.add_argument(
        "--demo", action="store_true", default=argparse.SUPPRESS, help="use the simulator"
    )


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, indent=2, default=str))
