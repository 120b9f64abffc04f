"""Starts the app in the person's desktop, apart from the client that launched the bridge."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcp_host import paths

_DESKTOP_VARIABLES = (
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"),
    *("XDG_CONFIG_HOME", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE", "LANG"),
)


def launch_app() -> "subprocess.Popen[bytes]":
    """With --background, a copy that finds another running exits quietly, so races are harmless."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [*paths.launch_command(), "--background"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path.home(),
        env={**_desktop_environment(), **os.environ},
        start_new_session=True,
        creationflags=flags,
    )


def _desktop_environment() -> dict[str, str]:
    """Clients strip the display and the keyring's bus from us, but have both themselves."""
    for environment in _ancestor_environments():
        if environment.get("HOME") != os.environ.get("HOME"):
            continue  # that desktop, with its keyring, belongs to another home
        if environment.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"}:
            return {name: environment[name] for name in _DESKTOP_VARIABLES if name in environment}
    return {}


def _ancestor_environments() -> Iterator[dict[str, str]]:
    """Nearest first. Yields nothing on a system without /proc, where none of this is needed."""
    process = os.getppid()
    with suppress(OSError):
        while process > 1:
            folder = Path("/proc", str(process))
            lines = os.fsdecode((folder / "environ").read_bytes()).split("\0")
            yield dict(line.partition("=")[::2] for line in lines)
            process = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
