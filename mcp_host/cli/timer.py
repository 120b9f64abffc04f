"""`timer`: the daily health run, by systemd."""

import argparse

from mcp_host.cli.common import Commands


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("timer", help="run `doctor --notify` daily, with systemd")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    install = actions.add_parser("install", help="write a user service and timer, and start it")
    install.add_argument("--auto-repair", action="store_true", help="let each run repair")
    install.add_argument("--dry-run", action="store_true", help="print the units; change nothing")
    install.set_defaults(run=run_install)
    actions.add_parser("uninstall", help="stop and remove them").set_defaults(run=run_uninstall)


def run_install(arguments: argparse.Namespace) -> int:
    from mcp_host.config.sources import SettingsSources
    from mcp_host.install import systemd_timer

    time_of_day = SettingsSources().load().settings.daily_summary_time
    units = systemd_timer.units(time_of_day, auto_repair=arguments.auto_repair)
    if arguments.dry_run:
        print(*(f"# {path}\n{text}" for path, text in units.items()), sep="\n", end="")
        return 0
    systemd_timer.install(units)
    print(
        "The daily check is installed.",
        "Without a keyring, put PERPLEXITY_API_KEY and any webhook in "
        f"{systemd_timer.variables_file()},",
        "readable only by you. To have it run while you are logged out: loginctl enable-linger",
        sep="\n",
    )
    return 0


def run_uninstall(_: argparse.Namespace) -> int:
    from mcp_host.install import systemd_timer

    print(f"The daily check {'is removed' if systemd_timer.uninstall() else 'was not installed'}.")
    return 0
