"""Finds projects in which Claude Code prefers a local server of the same name to ours."""

from contextlib import suppress
from pathlib import Path

from mcp_host.clients.catalog import CLIENTS, PROJECT_CLIENT, SERVER_NAME, ClientApp
from mcp_host.clients.config_file import ServerList
from mcp_host.clients.discovery import files_of
from mcp_host.clients.entry import is_ours
from mcp_host.clients.server_cache import servers_in
from mcp_host.errors import ClientConfigError

_FOLDERS_NAMED = 3


def shadowing_note(file: ServerList) -> str:
    """Return a warning about the projects that hide this file's entry, or else ""."""
    if file.client.id == PROJECT_CLIENT:
        folders = _folders(file)
    elif file.client.projects_key:  # one project's .mcp.json
        everywhere = _folders_of(CLIENTS[PROJECT_CLIENT])
        folders = [folder for folder in everywhere if Path(folder) == file.path.parent]
    else:
        return ""
    if not folders:
        return ""
    more = len(folders) - _FOLDERS_NAMED
    where = ", ".join(folders[:_FOLDERS_NAMED]) + (f" and {more} more" if more > 0 else "")
    return (
        f"In {where}, another server named {SERVER_NAME} hides this app. "
        f"Run `claude mcp remove {SERVER_NAME} --scope local` there."
    )


def _folders_of(client: ClientApp) -> list[str]:
    with suppress(ClientConfigError):  # the status of that file reports the fault
        [path] = files_of(client)
        return _folders(servers_in(client, path))
    return []


def _folders(file: ServerList) -> list[str]:
    return [
        place[1]
        for place, server in file.by_place.items()
        if place[0] == file.client.projects_key
        and place[-1] == SERVER_NAME
        and server is not None
        and not is_ours(server)
    ]
