"""The check of our own listener, made from outside as a client would."""

import http.client
import json
from contextlib import closing, suppress
from pathlib import Path

from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from mcp_host import __version__, paths
from mcp_host.bridge.messages import field, routing_headers
from mcp_host.bridge.posting import post
from mcp_host.endpoint import connect_to_app
from mcp_host.errors import TrayError
from mcp_host.files import write_atomically
from mcp_host.health.status import Check


def shakes_hands() -> bool:
    """Whether the server is where bridges look for it, opens a session, and lists its tools."""
    if not (found := connect_to_app()):
        return False
    connection, token = found
    revision = HANDSHAKE_PROTOCOL_VERSIONS[-1]

    def ask(method: str, **params: object) -> object:
        request = {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}
        headers = routing_headers(request, revision)
        *_, reply = post(connection, token, json.dumps(request).encode(), headers)
        return field(reply, "result")

    us = {"name": "perplexity-tray", "version": __version__}
    with closing(connection), suppress(OSError, ValueError, http.client.HTTPException, TrayError):
        opened = ask("initialize", protocolVersion=revision, capabilities={}, clientInfo=us)
        return bool(opened and ask("tools/list"))
    return False


def leave_word(fault: Check) -> None:
    """An app whose server is down has no other way to tell `doctor` why."""
    with suppress(OSError):
        write_atomically(_file(), json.dumps(fault.as_json()).encode())


def word_left() -> Check | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Check.from_json(json.loads(_file().read_bytes()))
    return None


def _file() -> Path:
    return paths.run_folder() / "server-fault.json"
