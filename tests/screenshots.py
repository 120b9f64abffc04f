"""Pictures of every page, in light and dark: `python tests/screenshots.py FOLDER`.

It runs the demo in a temporary home, and needs only the product's own dependencies.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from mcp_host.config.sources import SettingsSources
from mcp_host.instance import Instance
from mcp_host.service import Service
from mcp_host.tools.toolbox import Toolbox
from tray_desktop import theme
from tray_desktop.app import Desktop
from tray_desktop.window import PAGE_TITLES

QUESTIONS = [
    ("search", "cursor", "tide tables for Saint-Malo"),
    ("ask", "claude-desktop", "東京湾の潮汐はなぜ小さいのですか"),
    ("ask", "cursor", "What changed in Python's asyncio this year?"),
    ("reason", "claude-desktop", "Compare tidal and wind power for a small island"),
]


def settle(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(0.01)


async def ask_all(core):
    for mode, client, query in QUESTIONS:
        await Toolbox(core).call(f"perplexity_{mode}", {"query": query}, client, lambda _: None)


def photograph(desktop, folder, prefix):
    for page in PAGE_TITLES:
        desktop.open_window(page)
        settle(0.4)
        desktop.window.grab().save(str(folder / f"{prefix}-{page}.png"))


def main(folder, home):
    kept = {
        name: os.environ[name]
        for name in ("PATH", "DISPLAY", "XAUTHORITY", "LANG", "QT_SCALE_FACTOR")
        if name in os.environ
    }
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), USERPROFILE=str(home), PERPLEXITY_TRAY_PORT="0")
    if "DISPLAY" not in kept:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    for client_folder in (".cursor", ".config/Claude"):
        (home / client_folder).mkdir(parents=True)
    application = QApplication([])
    theme.follow_system(application)
    with Instance(has_window=True) as instance:
        service = Service(SettingsSources(demo=True), instance)
        desktop = Desktop(service)
        service.start().result()
        photograph(desktop, folder, "empty")
        service.with_core(ask_all).result()
        for look in ("light", "dark"):
            theme.apply(application, dark=look == "dark")
            photograph(desktop, folder, look)
        desktop.window.resize(desktop.window.minimumSize())
        photograph(desktop, folder, "small")
        service.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
