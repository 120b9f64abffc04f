"""Shows why the app did not start, without Qt, which may be what failed."""

import subprocess
import sys
from contextlib import suppress

from mcp_host.errors import AlertFailed
from mcp_host.system.frozen import IS_FROZEN

_TITLE = "Perplexity Tray"
_WINDOWS_ERROR_ICON = 0x10
_MACOS_ALERT = (
    *("/usr/bin/osascript", "-e", "on run said", "-e", "activate"),
    *("-e", "display alert (item 1 of said) message (item 2 of said)", "-e", "end run"),
)


def show_startup_error(text: str) -> None:
    """Show the text in a system dialog, unless a terminal is there to show it."""
    if sys.stderr is not None and (sys.stderr.isatty() or not IS_FROZEN):
        return
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.user32.MessageBoxW(None, text, _TITLE, _WINDOWS_ERROR_ICON)
    elif sys.platform == "darwin":
        with suppress(OSError):
            subprocess.run([*_MACOS_ALERT, _TITLE, text], capture_output=True)
    else:
        from mcp_host.alerts.desktop import notify

        with suppress(AlertFailed):
            notify(f"{_TITLE} could not start", text)
