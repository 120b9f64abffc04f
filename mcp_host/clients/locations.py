"""Where the clients keep their files, for those that need more than one line to say it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Computer:
    """The system, home and variables that decide a path. Tests can pass another system's."""

    system: str = sys.platform
    home: Path = field(default_factory=Path.home)
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)

    def folder(self, variable: str, default: str) -> Path:
        return Path(self.environment.get(variable) or self.home / default)

    @property
    def app_config(self) -> Path:
        if self.system == "darwin":
            return self.home / "Library/Application Support"
        if self.system == "win32":
            return self.folder("APPDATA", "AppData/Roaming")
        return self.folder("XDG_CONFIG_HOME", ".config")

    @property
    def dot_config(self) -> Path:
        """The config folder of programs that use ~/.config on macOS too."""
        return self.home / ".config" if self.system == "darwin" else self.app_config


def claude_desktop(computer: Computer) -> list[Path]:
    name = "Claude/claude_desktop_config.json"
    plain = computer.app_config / name
    if computer.system != "win32":
        return [plain]
    # A packaged (MSIX) install reads its private copy, but the plain file while there is none.
    # Creating a private copy beside a plain file would hide the person's other servers.
    packages = sorted(computer.folder("LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*"))
    private = [package / "LocalCache/Roaming" / name for package in packages]
    return [file for file in (*private, plain) if file.exists()] or private or [plain]


def vscode(computer: Computer, build: str, flatpak: str) -> list[Path]:
    if flatpak:
        data = computer.home / ".var/app" / flatpak / "config" / build
    elif build == "Code" and (portable := computer.environment.get("VSCODE_PORTABLE")):
        # The variable does not say which build it is for, and one file is one client.
        data = Path(portable, "user-data")
    else:
        data = Path(computer.environment.get("VSCODE_APPDATA") or computer.app_config, build)
    return [data / "User/mcp.json"]


def windsurf(computer: Computer) -> list[Path]:
    """List its files. After its renaming to Devin Desktop, an upgraded install reads both."""
    old = computer.home / ".codeium/windsurf/mcp_config.json"
    return _in_use(old, computer.dot_config / "devin/mcp_config.json")


def zed(computer: Computer) -> list[Path]:
    return [
        computer.dot_config / ("Zed" if computer.system == "win32" else "zed") / "settings.json"
    ]


def lm_studio(computer: Computer) -> list[Path]:
    """List its files. Early installs keep their old folder."""
    return _in_use(
        computer.home / ".lmstudio/mcp.json", computer.home / ".cache/lm-studio/mcp.json"
    )


def cline(computer: Computer) -> list[Path]:
    usual = ".cline/data/settings/cline_mcp_settings.json"
    return [computer.folder("CLINE_MCP_SETTINGS_PATH", usual)]


def _in_use(*files: Path) -> list[Path]:
    return [file for file in files if file.parent.is_dir()] or [files[0]]
