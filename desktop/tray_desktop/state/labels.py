"""What the window calls modes and clients."""

from mcp_host.clients.catalog import CLIENTS
from mcp_host.formatting.text import one_line
from mcp_host.models.question import Mode

# Each with what a person should know before pressing Ask.
MODES = {
    Mode.ASK: ("Quick answer", "Takes seconds, and costs a fraction of a cent."),
    Mode.SEARCH: ("Search", "Lists pages with no written answer, for half a cent."),
    Mode.REASON: ("Reasoning", "Takes about a minute, and costs a few cents."),
    Mode.RESEARCH: ("Deep research", "Takes minutes, and can cost a dollar."),
}


def client_title(caller: str) -> str:
    return CLIENTS[caller].name if caller in CLIENTS else one_line(caller, 22)
