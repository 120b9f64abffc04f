"""Parses the command line, runs the command, and turns any failure into a sentence."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from mcp_host import __version__
from mcp_host.cli import (
    approvals,
    ask,
    bridge,
    check,
    clients,
    doctor,
    export,
    history,
    hook,
    key,
    serve,
    timer,
    uninstall,
)
from mcp_host.cli.output import guard_output
from mcp_host.errors import TrayError, as_tray_error, first_fault
from mcp_host.redaction import redact
from mcp_host.system import paths

Command = Callable[[argparse.Namespace], int]
NO_WINDOW_TO_ASK_IN = (
    "--ask opens a window, and there is no display to show one. "
    'To ask here, run: perplexity-tray ask "your question"'
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # To find the terminal's width, each bridge would load shutil and three compressors.
        options.setdefault("formatter_class", partial(argparse.HelpFormatter, width=80))
        super().__init__(**options)

    def error(self, message: str) -> NoReturn:
        super().error(redact(message))  # it quotes the argument at fault, which may be a key


def build_parser(without_command: Command) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        prog="perplexity-tray",
        description="Gives every AI client on this computer Perplexity's search, answers, "
        "reasoning and research. With no command, starts the tray app. Unofficial.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("--ask", action="store_true", help="open the window at a new question")
    parser.add_argument("--demo", action="store_true", help="use a simulator; needs no key")
    parser.add_argument(
        "--background", action="store_true", help="leave an app that is already running as it is"
    )
    parser.add_argument("--home", metavar="FOLDER", help=f"stands in for {paths.HOME_VARIABLE}")
    parser.set_defaults(run=without_command)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    questions = (ask, check, approvals, history, export)
    for group in (serve, bridge, key, clients, *questions, doctor, hook, timer, uninstall):
        group.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None, without_command: Command = serve.run_headless) -> int:
    guard_output()
    try:
        try:
            return _run(argv, without_command)
        finally:
            if sys.stdout:  # a windowed Windows program has none
                sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except Exception as raised:
        error = first_fault(raised)
        if isinstance(error, BrokenPipeError):  # as in `perplexity-tray clients | head -1`
            return 141
        if not isinstance(error, TrayError | OSError):
            import logging

            logging.getLogger("mcp_host").addHandler(logging.NullHandler())
            logging.getLogger(__name__).exception("The command failed unexpectedly.")
        print(as_tray_error(error), file=sys.stderr)
        return 1


def _run(argv: Sequence[str] | None, without_command: Command) -> int:
    parser = build_parser(without_command)
    arguments, extra = parser.parse_known_args(argv)
    if extra == ["-"] and arguments.run is ask.run_ask:  # after a flag, argparse leaves it over
        arguments.question.append(extra.pop())
    if extra:  # argparse would echo the values, and one may be a key
        flags = [word.partition("=")[0] for word in extra if word.startswith("--")]
        stray = "too many arguments; a question goes in quotes, and a value after its --flag"
        stray = key.STRAY_ARGUMENT if arguments.run is key.run_set else stray
        parser.error(f"unknown option {flags[0]}" if flags else stray)
    if arguments.ask and (arguments.run is not without_command or arguments.background):
        parser.error("--ask opens the window, so it goes with no command and no --background")
    if arguments.ask and without_command is serve.run_headless:
        parser.error(NO_WINDOW_TO_ASK_IN)
    if arguments.home:
        os.environ[paths.HOME_VARIABLE] = arguments.home
    if os.environ.get(paths.HOME_VARIABLE):  # so that it means the same in any folder
        os.environ[paths.HOME_VARIABLE] = str(paths.home())
    exit_code: int = arguments.run(arguments)
    return exit_code
