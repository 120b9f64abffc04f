"""Finds another Perplexity server whose key is written in a client's file."""

import re
from dataclasses import dataclass, field

from mcp_host.clients.config_file import ConfigFile, Place
from mcp_host.clients.entry import is_ours
from mcp_host.redaction import keep_secret

_KEY = re.compile(r"pplx-[A-Za-z0-9]{32,}")
_IDENTIFYING_KEYS = ("command", "args", "url", "serverUrl", "httpUrl")


@dataclass(frozen=True)
class OldServer:
    place: Place
    key: str = field(repr=False)

    @property
    def name(self) -> str:
        return self.place[-1]


def holds_key(content: bytes) -> bool:
    return bool(_KEY.search(content.decode("latin-1")))


def old_servers(file: ConfigFile) -> list[OldServer]:
    found = []
    for place, entry in file.all_servers():
        if not isinstance(entry, dict) or is_ours(entry) or not (key := _KEY.search(str(entry))):
            continue
        # Other servers take a Perplexity key too, among others, and are not ours to replace.
        identity = str([place[-1], *map(entry.get, _IDENTIFYING_KEYS)]).lower()
        if re.search(r"perplexity(?!_api_key)", identity):
            keep_secret(key[0])
            found.append(OldServer(place, key[0]))
    return found
