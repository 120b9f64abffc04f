"""The clients that we can connect: where each keeps its servers, and in what form."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mcp_host.clients.jsonc import RELAXED, STRICT, Dialect

SERVER_NAME = "perplexity"


@dataclass(frozen=True)
class Computer:
    """Whatever decides a path, so that every system's paths can be tested on any one."""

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


@dataclass(frozen=True)
class ClientApp:
    id: str
    name: str
    files: Callable[[Computer], list[Path]]
    next_step: str
    dialect: Dialect = STRICT
    accepts_bom: bool = False
    servers_key: str = "mcpServers"
    stdio_fields: Mapping[str, str] = field(default_factory=dict)


def _claude_desktop_files(computer: Computer) -> list[Path]:
    name = "Claude/claude_desktop_config.json"
    plain = computer.app_config / name
    if computer.system != "win32":
        return [plain]
    # A packaged (MSIX) install reads its private copy, but the plain file while there is none.
    # Creating a private copy beside a plain file would hide the person's other servers.
    packages = sorted(computer.folder("LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*"))
    private = [package / "LocalCache/Roaming" / name for package in packages]
    return [file for file in (*private, plain) if file.exists()] or private or [plain]


CLIENTS = {
    client.id: client
    for client in (
        ClientApp(
            "claude-desktop",
            "Claude Desktop",
            _claude_desktop_files,
            "Quit Claude Desktop fully, from its tray or menu bar icon, and open it again.",
        ),
        ClientApp(
            "cursor",
            "Cursor",
            lambda computer: [computer.home / ".cursor/mcp.json"],
            "If Cursor does not list it, switch it on in Cursor's MCP settings.",
            RELAXED,
        ),
        ClientApp(
            "vscode",
            "VS Code",
            lambda computer: [computer.app_config / "Code/User/mcp.json"],
            "VS Code will ask whether you trust the server when it first uses it.",
            RELAXED,
            accepts_bom=True,
            servers_key="servers",
            stdio_fields={"type": "stdio"},
        ),
    )
}
