"""Decides what of PyInstaller's findings is shipped."""

import re
import sys
from pathlib import PurePath

from installers.tools import ROOT

Entry = tuple[str, str, str]  # as PyInstaller lists a file: destination, source, kind

EXCLUDED_MODULES = [
    *("tkinter", "unittest", "pydoc", "doctest", "pdb", "curses", "readline", "xmlrpc"),
    *("setuptools", "pkg_resources", "PIL", "pygments", "rich", "typer", "mypy"),
    *("lxml.html", "lxml.objectify", "lxml.isoschematron", "lxml.sax"),
    *("PySide6.QtNetwork", "PySide6.QtDBus"),
]
# These would load Qt, inspect and multiprocessing in every bridge. The app runs Qt's by itself.
QT_HOOK = "pyi_rth_pyside6"
SLOW_HOOKS = (QT_HOOK, "pyi_rth_inspect", "pyi_rth_pkgutil", "pyi_rth_multiprocessing")

_QT_LIBRARIES = {"Core", "Gui", "Widgets", "Svg", "DBus", "XcbQpa", "WaylandClient"}
_QT_PLUGINS = {
    *("qwindows", "qcocoa", "qxcb", "qwayland", "qoffscreen", "qsvg", "qsvgicon"),
    *("xdg-shell", "adwaita", "bradient", "qxdgdesktopportal"),
    *("composeplatforminputcontextplugin", "ibusplatforminputcontextplugin"),
}
# Every supported Windows has its own C runtime. The last three would be Wine's, or stand-ins.
_PART_OF_WINDOWS = re.compile(
    r"(api-ms-win-.*|ucrtbase|bcryptprimitives|icuuc|mscms)\.dll", re.IGNORECASE
)
# What Python needs, and the small X11 helpers that desktops often lack. The rest, such as fonts,
# D-Bus and graphics, must be the system's own to work with its configuration and drivers.
_BUNDLED_ON_LINUX = re.compile(
    r"lib(python3[\d.]*|ssl|crypto|sqlite3|ffi|bz2|mpdec"
    r"|xcb-(cursor|icccm|image|keysyms|render-util|util))\.so"
)


def own_modules() -> list[str]:
    """All of them, so that one which is imported by name is not missed."""
    return [
        ".".join(file.relative_to(package.parent).with_suffix("").parts)
        for package in (ROOT / "mcp_host", ROOT / "desktop/tray_desktop")
        for file in sorted(package.rglob("[!_]*.py"))
    ]


def shipped(entries: list[Entry], system: str = sys.platform) -> list[Entry]:
    return [entry for entry in entries if _is_shipped(entry, system)]


def _is_shipped(entry: Entry, system: str) -> bool:
    destination, source, kind = entry
    path = PurePath(destination.replace("\\", "/"))
    if kind == "SYMLINK" and not _is_shipped((str(path.parent / source), "", "DATA"), system):
        return False
    if _PART_OF_WINDOWS.fullmatch(path.name) or "default-docx-template" in path.parts:
        return False
    if path.parts[0] == "PySide6":
        if "plugins" in path.parts:
            return path.stem.removeprefix("lib") in _QT_PLUGINS
        if library := re.search(r"/(?:lib)?Qt6?(\w+)\.(so|dll|framework)", path.as_posix()):
            return library[1] in _QT_LIBRARIES
        return "translations" not in path.parts and path.stem != "opengl32sw"
    if system == "linux" and kind == "BINARY" and len(path.parts) == 1:
        return bool(_BUNDLED_ON_LINUX.match(path.name))
    return True
