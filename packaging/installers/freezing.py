"""Runs PyInstaller on the one spec."""

import sys
from collections.abc import Callable
from pathlib import Path

from installers import artwork, product, tools


def _own_python(*arguments: str) -> str:
    return tools.run(sys.executable, *arguments)


def freeze(system: str, *spec_options: str, python: Callable[..., str] = _own_python) -> Path:
    """The program's folder."""
    work = tools.emptied(tools.BUILD / system)
    artwork.draw_all(work / "artwork")
    tools.say("Freezing the app")
    place = work.relative_to(tools.ROOT).as_posix()  # a relative path means the same under Wine
    python(
        *("-m", "PyInstaller", "--noconfirm", "--log-level=WARN"),
        *(f"--distpath={place}", f"--workpath={place}/work", "packaging/perplexity-tray.spec"),
        *("--", f"--artwork={place}/artwork", *spec_options),
    )
    return work / product.COMMAND
