"""Finds another Perplexity server whose key is written in a client's file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from mcp_host.clients.catalog import SERVER_NAME
from mcp_host.clients.entry import is_ours
from mcp_host.clients.entry_package import package_of
from mcp_host.clients.server_list import Place, ServerList
from mcp_host.redaction import keep_secret

_KEY = re.compile(r"pplx-[A-Za-z0-9]{32,}")


@dataclass(frozen=True)
class OldServer:
    place: Place
    key: str = field(repr=False)

    @property
    def name(self) -> str:
        return self.place[-1]


def holds_key(content: bytes) -> bool:
    return bool(_KEY.search(content.decode("latin-1")))


def old_servers(file: ServerList) -> list[OldServer]:
    found = []
    for place, entry in file.by_place.items():
        if not isinstance(entry, dict) or is_ours(entry) or not (key := _KEY.search(str(entry))):
            continue
        # Other servers take a Perplexity key too, or name it in an option. Those are not ours.
        if "perplexity" in f"{place[-1]} {package_of(entry)}".lower():
            keep_secret(key[0])
            found.append(OldServer(place, key[0]))
    return found


def servers_to_move(files: Iterable[ServerList]) -> list[OldServer]:
    """One key moves at a time, and all the Perplexity servers that use it go."""
    found = [old for file in files for old in old_servers(file)]
    found.sort(key=lambda old: old.name != SERVER_NAME)
    return [old for old in found if old.key == found[0].key]


def label(place: Place) -> str:
    """A server's name, with its project if it has one."""
    return f"{place[-1]} (in {place[1]})" if len(place) > 2 else place[-1]
