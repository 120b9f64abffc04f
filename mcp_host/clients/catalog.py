"""The clients that we can connect: where each keeps its servers, and in what form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from mcp_host.clients import locations
from mcp_host.clients.formats.dialects import JSON, JSON_WITH_COMMENTS, JSONC, TOML, Format
from mcp_host.clients.locations import Computer
from mcp_host.models.caller import Caller

SERVER_NAME = "perplexity"
PROJECT_CLIENT = "claude-code"


@dataclass(frozen=True)
class HttpForm:
    """The keys with which a client describes an HTTP server."""

    fields: Mapping[str, str] = field(default_factory=dict)
    url_key: str = "url"
    headers_key: str = "headers"


@dataclass(frozen=True)
class ClientApp:
    """One AI client: where its config files are, and what our entry in them looks like."""

    id: str
    name: str
    files: Callable[[Computer], list[Path]]
    next_step: str
    format: Format = JSON
    accepts_bom: bool = False
    servers_key: str = "mcpServers"
    stdio_fields: Mapping[str, str] = field(default_factory=dict)
    flatpak: str = ""  # the id of the sandbox that it starts commands in
    splits_command: bool = False  # at spaces, so a path with one must be an argument
    passes_environment: bool = False  # all of it, rather than a few names such as HOME and PATH
    variables_key: str = ""  # where the entry lists further variables to pass
    withholds_secrets: bool = False  # variables that look like one, unless `env` refers to them
    expands_references: bool = False  # such as ${env:NAME}, in an entry's values
    http: HttpForm | None = field(default_factory=HttpForm)
    http_in_folder: Mapping[str, HttpForm] = field(default_factory=dict)
    # Written into a new entry, and the person's to change from then on.
    starting_fields: Mapping[str, object] = field(default_factory=dict)
    # Keys that make the client refuse its whole file when they stand beside the other transport.
    stdio_only: tuple[str, ...] = ()
    http_only: tuple[str, ...] = ()
    # Patterns under the home folder that show an install whose config folder is not there yet.
    install_markers: tuple[str, ...] = ()
    has_profiles: bool = False
    shared_settings: Path | None = None  # the file that a profile uses in place of its own
    projects_key: str = ""  # where the same file has a list of servers for each project
    common: bool = True  # offered in the tray menu even where it was not found
    in_connect_all: bool = True
    caller: str = ""  # the name that its entry gives the server, where that is not its id

    @property
    def caller_name(self) -> str:
        return self.caller or self.id

    def http_form(self, path: Path) -> HttpForm | None:
        return self.http_in_folder.get(path.parent.name, self.http)


_STDIO = {"type": "stdio"}
_TYPED_HTTP = HttpForm({"type": "http"})


def _vscode(client_id: str, name: str, build: str, flatpak: str = "") -> ClientApp:
    return ClientApp(
        client_id,
        name,
        partial(locations.vscode, build=build, flatpak=flatpak),
        f"{name} starts it with your next chat message.",
        JSONC,
        accepts_bom=True,
        servers_key="servers",
        stdio_fields=_STDIO,
        flatpak=flatpak,
        expands_references=True,
        passes_environment=True,
        http=_TYPED_HTTP,
        has_profiles=True,
        common=client_id == "vscode",
    )


_ZED = ClientApp(
    "zed",
    "Zed",
    locations.zed,
    "Look for it in the settings of Zed's Agent panel.",
    JSONC,
    servers_key="context_servers",
    passes_environment=True,
    common=False,
)

CLIENTS = {
    client.id: client
    for client in (
        ClientApp(
            "claude-desktop",
            "Claude Desktop",
            locations.claude_desktop,
            "Quit Claude Desktop fully, from its tray or menu bar icon, and open it again.",
            http=None,  # a URL in its file can cost the person all their servers
            install_markers=tuple(f"AppData/Local/Packages/{f}" for f in locations.CLAUDE_FAMILIES),
        ),
        ClientApp(
            "cursor",
            "Cursor",
            lambda computer: [computer.home / ".cursor/mcp.json"],
            "If Cursor does not list it, switch it on in Cursor's MCP settings.",
            JSONC,
            splits_command=True,
            expands_references=True,
        ),
        _vscode("vscode", "VS Code", "Code"),
        ClientApp(
            "claude-code",
            "Claude Code",
            lambda computer: [computer.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"],
            "Start Claude Code again.",
            accepts_bom=True,
            stdio_fields=_STDIO,
            http=_TYPED_HTTP,
            passes_environment=True,
            expands_references=True,
            install_markers=(".claude",),
            projects_key="projects",
        ),
        ClientApp(
            "codex",
            "Codex",
            lambda computer: [computer.folder("CODEX_HOME", ".codex") / "config.toml"],
            "Start Codex again.",
            TOML,
            accepts_bom=True,
            servers_key="mcp_servers",
            variables_key="env_vars",
            http=HttpForm(headers_key="http_headers"),
            stdio_only=("env", "env_vars", "cwd"),
            http_only=("env_http_headers", "bearer_token_env_var", "http_headers_helper"),
        ),
        ClientApp(
            "gemini",
            "Gemini CLI",
            lambda computer: [computer.folder("GEMINI_CLI_HOME", "") / ".gemini/settings.json"],
            "Start Gemini CLI again. It uses servers only in folders that you trust.",
            JSON_WITH_COMMENTS,
            passes_environment=True,
            withholds_secrets=True,
            expands_references=True,
            http=_TYPED_HTTP,
        ),
        ClientApp(
            "windsurf",
            "Windsurf / Devin Desktop",
            locations.windsurf,
            "Press Refresh in its MCP panel.",
            JSONC,
            expands_references=True,
            http=HttpForm(url_key="serverUrl"),
            http_in_folder={"devin": HttpForm({"transport": "http"})},
        ),
        ClientApp(
            "kiro",
            "Kiro",
            lambda computer: [computer.home / ".kiro/settings/mcp.json"],
            "If Kiro does not list it, start Kiro again.",
            JSONC,
            expands_references=True,
            install_markers=(".kiro",),
        ),
        _vscode("vscode-insiders", "VS Code Insiders", "Code - Insiders"),
        _vscode("vscodium", "VSCodium", "VSCodium"),
        _vscode("vscode-flatpak", "VS Code (Flatpak)", "Code", "com.visualstudio.code"),
        _vscode("vscodium-flatpak", "VSCodium (Flatpak)", "VSCodium", "com.vscodium.codium"),
        _ZED,
        # Zed leaves its sandbox when it starts, so its entry is the usual one.
        replace(
            _ZED,
            id="zed-flatpak",
            name="Zed (Flatpak)",
            files=lambda computer: [
                computer.home / ".var/app/dev.zed.Zed/config/zed/settings.json"
            ],
        ),
        ClientApp(
            "cline",
            "Cline CLI",
            locations.cline,
            "Start Cline again.",
            http=HttpForm({"type": "streamableHttp"}),
            install_markers=(".cline",),
            common=False,
        ),
        ClientApp(
            "lm-studio",
            "LM Studio",
            locations.lm_studio,
            "Switch it on in LM Studio's Program tab.",
            common=False,
        ),
        ClientApp(
            "copilot",
            "Copilot CLI",
            lambda computer: [computer.folder("COPILOT_HOME", ".copilot") / "mcp-config.json"],
            "Start Copilot CLI again.",
            stdio_fields=_STDIO,
            http=_TYPED_HTTP,
            starting_fields={"tools": ["*"]},
            common=False,
            in_connect_all=False,  # VS Code reads this file too, and would list us twice
        ),
    )
}


def caller_for(caller_id: str) -> Caller:
    """Return the MCP client that gave this id, under the catalog's name for it if it has one."""
    return Caller(caller_id, CLIENTS[caller_id].name if caller_id in CLIENTS else caller_id)
