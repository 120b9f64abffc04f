"""Who asks a question."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caller:
    """An AI client, or a part of this app. History keeps the `id`, and people see the `name`."""

    id: str
    name: str
    is_mcp_client: bool = True  # the id cannot tell, since a client chooses its own

    @property
    def has_rules(self) -> bool:
        """Whether client rules apply to it, as to any caller that may be a program."""
        return self.is_mcp_client or self == TERMINAL


TERMINAL = Caller("terminal", "Terminal", is_mcp_client=False)
WINDOW = Caller("this window", "You", is_mcp_client=False)
HEALTH_TEST = Caller("health test", "Test questions", is_mcp_client=False)

# The clients that can have rules of their own: the ids that `connect` takes, and the terminal.
CLIENTS_WITH_RULES = (
    *("claude-desktop", "claude-code", "cursor", "codex", "gemini", "windsurf", "kiro", "cline"),
    *("vscode", "vscode-insiders", "vscode-flatpak", "vscodium", "vscodium-flatpak"),
    *("zed", "zed-flatpak", "lm-studio", "copilot", TERMINAL.id),
)


def client_of(caller_id: str) -> str:
    """Return whose rules apply. A project or profile, as in `vscode:Work`, has its client's."""
    return caller_id.partition(":")[0]
