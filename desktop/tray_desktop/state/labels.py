"""The names that the window shows for the app and for clients."""

from mcp_host.clients.catalog import caller_for
from mcp_host.formatting.text import one_line

APP_NAME = "Perplexity Tray"


def client_title(caller_id: str) -> str:
    return one_line(caller_for(caller_id).name, 24)
