"""The names that the window shows for the app and for clients."""

from mcp_host.clients.catalog import caller_for
from mcp_host.formatting.text import one_line
from mcp_host.models.caller import HEALTH_TEST, TERMINAL, WINDOW

APP_NAME = "Perplexity Tray"
_OWN_TITLES = {caller.id: caller.name for caller in (WINDOW, TERMINAL, HEALTH_TEST)}
_OWN_TITLES["unknown"] = "Unnamed client"


def client_title(caller_id: str) -> str:
    return _OWN_TITLES.get(caller_id) or one_line(caller_for(caller_id).name, 24)
