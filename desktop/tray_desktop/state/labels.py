"""What the window calls modes and clients."""

from mcp_host.clients.catalog import CLIENTS
from mcp_host.formatting.text import one_line


def client_title(caller: str) -> str:
    return CLIENTS[caller].name if caller in CLIENTS else one_line(caller, 22)
