"""Reads a client's servers for a status, parsing the file only when it has changed.

Claude Code's file runs to megabytes, and no other thread can run while it is parsed.
"""

import hashlib
from pathlib import Path

from mcp_host.clients.catalog import ClientApp
from mcp_host.clients.config_file import ConfigFile, ServerList
from mcp_host.clients.file_edit import read_content

_last_seen: dict[tuple[str, Path], tuple[bytes, ServerList]] = {}


def servers_in(client: ClientApp, path: Path) -> ServerList:
    """Return the servers that the file names. Raises ClientConfigError."""
    content = read_content(path)
    digest = hashlib.sha256(content or b"").digest()
    seen = _last_seen.get((client.id, path))
    if not seen or seen[0] != digest or seen[1].client != client:
        servers = ConfigFile(client, path, content).server_list()
        seen = _last_seen[client.id, path] = digest, servers
    return seen[1]
