"""Starts the app in the person's desktop, apart from the client that launched the bridge."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from mcp_host.bridge.environment import DISPLAY_VARIABLES, app_environment
from mcp_host.system import paths

_COMMAND_VARIABLE = "PERPLEXITY_TRAY_LAUNCH"
_WMI_SECONDS = 10
# A child would die with the client's job, and see Claude Desktop's private AppData and registry.
# WMI makes the process elsewhere. The command comes in a variable, which needs no quoting.
_THROUGH_WMI = (
    "$ErrorActionPreference = 'Stop';"
    "$variables = [string[]](Get-ChildItem env: | ForEach-Object { $_.Name + '=' + $_.Value });"
    "$startup = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly"
    " -Property @{ShowWindow = [uint16]1; EnvironmentVariables = $variables};"
    "(Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{"
    f"CommandLine = $env:{_COMMAND_VARIABLE}; CurrentDirectory = $env:USERPROFILE;"
    " ProcessStartupInformation = $startup}).ReturnValue"
)


def launch_app(*, with_display: bool) -> "subprocess.Popen[bytes]":
    command, environment = launch_command_and_environment(sys.platform)
    if not with_display:
        environment = {k: v for k, v in environment.items() if k not in DISPLAY_VARIABLES}
    if sys.platform == "win32":
        with suppress(OSError):
            shell = _start(command, environment, subprocess.CREATE_NO_WINDOW, subprocess.PIPE)
            if _reports_success(shell):
                return shell
        # Many workplaces forbid PowerShell or WMI, so fall back to a direct launch.
        with suppress(PermissionError):  # the client's job object may forbid breaking away
            return _start(_app_command(), app_environment(), subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return _start(_app_command(), app_environment())
    return _start(command, environment)


def _reports_success(shell: "subprocess.Popen[bytes]") -> bool:
    try:
        return shell.communicate(timeout=_WMI_SECONDS)[0].strip() == b"0"
    except subprocess.TimeoutExpired:
        shell.kill()
        return False


def _start(
    command: list[str],
    environment: dict[str, str],
    flags: int = 0,
    output: int = subprocess.DEVNULL,
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.DEVNULL,
        cwd=Path.home(),
        env=environment,
        start_new_session=True,
        creationflags=flags,
    )


def _app_command() -> list[str]:
    """Return the app's command. With --background, a second copy exits quietly."""
    return [*paths.windowed_command(), "--background"]


def launch_command_and_environment(system: str) -> tuple[list[str], dict[str, str]]:
    command = _app_command()
    if system != "win32":
        return command, app_environment()
    windows = os.environ.get("SYSTEMROOT", r"C:\Windows")
    shell = rf"{windows}\System32\WindowsPowerShell\v1.0\powershell.exe"
    environment = {**app_environment(), _COMMAND_VARIABLE: subprocess.list2cmdline(command)}
    return [shell, "-NoProfile", "-NonInteractive", "-Command", _THROUGH_WMI], environment


def has_display_variable() -> bool:
    return any(name in DISPLAY_VARIABLES for name in app_environment())
