"""The app's own replies to the handshake and the tool list, kept for when it is not there.

A client that waits too long for either gives up on the server until it is restarted.
"""

import hashlib
import http.client
import json
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host import __version__, paths
from mcp_host.bridge.messages import VERSION_KEY, Message, field, routing_headers, stated_version
from mcp_host.bridge.posting import post
from mcp_host.endpoint import connect_to_app
from mcp_host.errors import TrayError

if TYPE_CHECKING:
    from mcp_host.config.settings import Settings

_LIST_SETTINGS = ("disabled_tools", "list_legacy_tools")
_HANDSHAKE = "handshake"  # stands for all the revisions that open with `initialize`
_OPENING_METHODS = ("ping", "tools/list", "prompts/list", "resources/list")


def saved_reply(request: Message) -> Message | None:
    saved = _read()
    if field(saved, "version") != __version__ or field(saved, "settings") != _settings_digest():
        return None
    revision = str(stated_version(request) or _HANDSHAKE)
    reply: Message | None = field(saved, "replies", revision, request["method"])
    asked = field(request, "params", "protocolVersion")
    if reply and request["method"] == "initialize" and asked in saved["handshake_versions"]:
        reply["result"]["protocolVersion"] = asked
    return reply


def save_replies(in_use: "Settings | None" = None) -> None:
    """For the app, once it listens. It asks itself, so that what is kept is what it would say."""
    from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

    from mcp_host.files import write_atomically

    digest = _settings_digest()
    if not _lists_what_the_file_says(in_use) or not (found := connect_to_app()):
        return
    connection, token = found
    newest = HANDSHAKE_PROTOCOL_VERSIONS[-1]

    def ask(method: str, params: Message) -> Message:
        request = {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}
        headers = routing_headers(request, newest)
        *_, reply = post(connection, token, json.dumps(request).encode(), headers)
        return reply

    us = {"name": "perplexity-tray", "version": __version__}
    hello = {"protocolVersion": newest, "capabilities": {}, "clientInfo": us}
    # Without the file a bridge only waits longer, which is no reason to stop the server.
    with closing(connection), suppress(OSError, ValueError, http.client.HTTPException, TrayError):
        replies = {_HANDSHAKE: {method: ask(method, {}) for method in _OPENING_METHODS}}
        replies[_HANDSHAKE]["initialize"] = ask("initialize", hello)
        for revision in MODERN_PROTOCOL_VERSIONS:
            meta = {VERSION_KEY: revision, "io.modelcontextprotocol/clientCapabilities": {}}
            methods = ("server/discover", *_OPENING_METHODS)
            replies[revision] = {method: ask(method, {"_meta": meta}) for method in methods}
        saved = {
            "version": __version__,
            "settings": digest,
            "handshake_versions": list(HANDSHAKE_PROTOCOL_VERSIONS),
            "replies": replies,
        }
        if saved != _read():
            write_atomically(_file(), json.dumps(saved).encode())


def _lists_what_the_file_says(in_use: "Settings | None") -> bool:
    """The app that a bridge starts has settings.toml, and none of this run's variables."""
    from mcp_host.config.sources import SettingsSources

    try:
        fresh = SettingsSources().load()
    except TrayError:
        return False
    return not any(
        name in fresh.overrides
        or (in_use and getattr(in_use, name) != getattr(fresh.settings, name))
        for name in _LIST_SETTINGS
    )


def _settings_digest() -> str:
    try:
        return hashlib.sha256((paths.home() / "settings.toml").read_bytes()).hexdigest()
    except OSError:
        return ""


def _read() -> Any:
    try:
        return json.loads(_file().read_bytes())
    except (OSError, ValueError):
        return None


def _file() -> Path:
    return paths.home() / "handshake.json"
