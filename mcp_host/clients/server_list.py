"""The servers that a client's file names, without the rest of the file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_host.clients.catalog import SERVER_NAME, ClientApp

Place = tuple[str, ...]  # the keys that lead to a server


@dataclass(eq=False)
class ServerList:
    client: ClientApp
    path: Path
    # With those of single projects, where `claude mcp add` puts them by default.
    by_place: dict[Place, Any] = field(repr=False)
    has_harmful_bom: bool

    @property
    def entry(self) -> Any:
        return self.by_place.get((self.client.servers_key, SERVER_NAME))
