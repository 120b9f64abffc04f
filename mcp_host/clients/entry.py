"""Our entry in a client's list of servers."""

import os
import re
from typing import Any

from mcp_host import paths
from mcp_host.clients.catalog import ClientApp

Entry = dict[str, Any]


def bridge_entry(client: ClientApp | None) -> Entry:
    """With no client, the form that most others take."""
    command, *arguments = [*paths.launch_command(), "bridge"]
    if client:
        arguments += ["--client", client.id]
    if os.environ.get(paths.HOME_VARIABLE):  # clients do not pass the variable on
        arguments += ["--home", str(paths.home())]
    return {**(client.stdio_fields if client else {}), "command": command, "args": arguments}


def is_ours(entry: object) -> bool:
    """Whether some install of this app wrote it, wherever that install was."""
    if not isinstance(entry, dict) or not isinstance(arguments := entry.get("args"), list):
        return False
    program = re.search(r"perplexity-tray(\.exe)?$", str(entry.get("command")), re.IGNORECASE)
    return "bridge" in arguments and bool(program or "tray_desktop" in arguments)
