"""`hook`: Claude Code's PostToolUse watchdog."""

import argparse
import sys
from contextlib import suppress

from mcp_host.cli.common import Commands, add_home, run_on_core


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("hook", help="have Claude Code notice empty answers")
    actions = parser.add_subparsers(required=True, metavar="{install,uninstall,run}")
    for name, verb in (("install", "add it to"), ("uninstall", "remove it from")):
        action = actions.add_parser(name, help=f"{verb} Claude Code's settings")
        action.set_defaults(run=run_install, wanted=name == "install")
    run = actions.add_parser("run", help="judge the tool result on stdin; Claude Code calls this")
    add_home(run)
    run.set_defaults(run=run_watchdog)
    notify = actions.add_parser("notify")  # what `run` starts when no app is there to do it
    notify.add_argument("finding", nargs=2)
    notify.set_defaults(run=run_notify)


def run_install(arguments: argparse.Namespace) -> int:
    from mcp_host.install.claude_hook import set_installed

    print(set_installed(arguments.wanted))
    return 0


def run_watchdog(arguments: argparse.Namespace) -> int:
    from mcp_host.alerts.watchdog import watch

    with suppress(Exception):  # whatever goes wrong here must not disturb the person's work
        sys.stdout.write(watch(sys.stdin.buffer.read()))
    return 0


def run_notify(arguments: argparse.Namespace) -> int:
    from mcp_host.alerts.watchdog_rules import Finding

    if finding := Finding.read(*arguments.finding):
        run_on_core(arguments, lambda core: core.notifier.report_finding(finding))
    return 0
