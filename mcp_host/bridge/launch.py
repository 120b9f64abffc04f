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
_COMMAND_VARIABLE = "PERPLEXITY_TRAY_LAUNCH"
# A child would die with the client's job, and see Claude Desktop's private AppData and registry.
# WMI makes the process elsewhere. The command comes in a variable, which needs no quoting.
_THROUGH_WMI = (
    "$ErrorActionPreference = 'Stop';"
    "$variables = [string[]](Get-ChildItem env: | ForEach-Object { $_.Name + '=' + $_.Value });"
    "$startup = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly"
    " -Property @{ShowWindow = [uint16]0; EnvironmentVariables = $variables};"
    "exit (Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{"
    f"CommandLine = $env:{_COMMAND_VARIABLE}; CurrentDirectory = $env:USERPROFILE;"
    " ProcessStartupInformation = $startup}).ReturnValue"
)


def launch_app() -> "subprocess.Popen[bytes]":
    command, environment = launch_recipe(sys.platform)
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path.home(),
        env=environment,
        start_new_session=True,
        creationflags=flags,
    )


def launch_recipe(system: str) -> tuple[list[str], dict[str, str]]:
    """With --background, a copy that finds another running exits quietly, so races are harmless."""
    command = [*paths.launch_command(), "--background"]
    if system != "win32":
        return command, {**_desktop_environment(), **os.environ}
    windows = os.environ.get("SYSTEMROOT", r"C:\Windows")
    shell = rf"{windows}\System32\WindowsPowerShell\v1.0\powershell.exe"
    environment = {**os.environ, _COMMAND_VARIABLE: subprocess.list2cmdline(command)}
    return [shell, "-NoProfile", "-NonInteractive", "-Command", _THROUGH_WMI], environment


def _desktop_environment() -> dict[str, str]:
    """Clients strip the display and the keyring's bus from us, but have both themselves."""
    found: dict[str, str] = {}
    for environment in _ancestor_environments():
        if environment.get("HOME") != os.environ.get("HOME"):
            continue  # that desktop, with its keyring, belongs to another home
        found = {key: environment[key] for key in _DESKTOP_VARIABLES if key in environment} | found
        if found.keys() & {"DISPLAY", "WAYLAND_DISPLAY"} and "DBUS_SESSION_BUS_ADDRESS" in found:
            break
    return found


def _ancestor_environments() -> Iterator[dict[str, str]]:
    """Nearest first. Yields nothing on a system without /proc, where none of this is needed."""
    process = os.getppid()
    with suppress(OSError):
        while process > 1:
            folder = Path("/proc", str(process))
            with suppress(PermissionError):  # a client may keep its own private
                lines = os.fsdecode((folder / "environ").read_bytes()).split("\0")
                yield dict(line.partition("=")[::2] for line in lines)
            process = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
