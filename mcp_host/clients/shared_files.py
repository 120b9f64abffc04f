"""Clients that read one and the same list of servers, through a link or a chosen path."""

import os
from pathlib import Path

from mcp_host.clients.catalog import ClientApp
from mcp_host.clients.discovery import files_of, known_clients


def same_file(one: Path, other: Path) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def other_readers(client: ClientApp, path: Path) -> list[ClientApp]:
    return [
        other
        for other in known_clients()
        if other.id != client.id
        and other.servers_key == client.servers_key
        and any(same_file(path, file) for file in files_of(other))
    ]


def reader_against_http(client: ClientApp, path: Path) -> ClientApp | None:
    """Another client with that file, which could not use this one's HTTP entry."""
    form = client.http_form(path)
    return next((o for o in other_readers(client, path) if o.http_form(path) != form), None)
