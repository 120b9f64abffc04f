"""Where our files are, and the command that launches this install."""

import os
import sys
import sysconfig
from pathlib import Path

HOME_VARIABLE = "PERPLEXITY_TRAY_HOME"


def home() -> Path:
    """The folder that holds all our files.

    It is one dot-folder on every system, because the app and its bridges must agree on it:
    clients strip the XDG variables, and Claude Desktop on Windows redirects AppData.
    """
    return Path(os.environ.get(HOME_VARIABLE) or "~/.perplexity-tray").expanduser().absolute()


def data_folder(*, demo: bool) -> Path:
    return home() / "demo" if demo else home()


def run_folder() -> Path:
    """What the running instance and its bridges tell each other."""
    return home() / "run"


def launch_command() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "perplexity-tray")
    if sys.platform == "win32":
        script = script.with_suffix(".exe")
    if script.is_file():
        return [str(script)]
    # -P, because clients launch us in project folders, whose modules must not shadow ours.
    return [sys.executable, "-P", "-m", "tray_desktop"]
