"""The app's own replies to the handshake and the tool list, kept for when it is not there.

A client that waits too long for either gives up on the server until it is restarted.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from mcp_host import __version__
from mcp_host.bridge.messages import Message, field, stated_version
from mcp_host.system import paths

HANDSHAKE = "handshake"  # stands for all the revisions that open with `initialize`


def saved_reply(request: Message, client: str) -> Message | None:
    saved = read_saved()
    if field(saved, "version") != __version__ or field(saved, "settings") != settings_digest():
        return None
    revision = str(stated_version(request) or HANDSHAKE)
    # A client with tools of its own has its own lists. A project or profile has its client's.
    own = field(
        saved, "clients", " ".join(client.split()).partition(":")[0], revision, request["method"]
    )
    reply: Message | None = own or field(saved, "replies", revision, request["method"])
    asked = field(request, "params", "protocolVersion")
    if reply and request["method"] == "initialize" and asked in saved["handshake_versions"]:
        reply["result"]["protocolVersion"] = asked
    return reply


def settings_digest() -> str:
    try:
        return hashlib.sha256((paths.home() / "settings.toml").read_bytes()).hexdigest()
    except OSError:
        return ""


def read_saved() -> Any:
    try:
        return json.loads(saved_file().read_bytes())
    except (OSError, ValueError):
        return None


def saved_file() -> Path:
    return paths.home() / "handshake.json"
