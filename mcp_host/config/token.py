"""The local access token, which keeps other users and web pages off the server."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from mcp_host.errors import SettingsError
from mcp_host.redaction import register_secret
from mcp_host.system import paths
from mcp_host.system.endpoint import read_endpoint, tell_app_to_reload
from mcp_host.system.files import write_atomically

TOKEN_VARIABLE = "PERPLEXITY_TRAY_TOKEN"


def local_token(environment: Mapping[str, str]) -> str:
    """Return the variable's token, or else the stored one, which is made on first use."""
    file = _file()
    token = environment.get(TOKEN_VARIABLE)
    source = TOKEN_VARIABLE if token else file
    if not token and file.exists():
        token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not token:
        token = _store_new_token()
    register_secret(token)
    if not re.fullmatch(r"[!-~]+", token) or token.startswith("${"):
        raise SettingsError(
            f"{source} is not usable as an access token.",
            "Use letters, digits and punctuation with no spaces, or remove it to get a random one.",
        )
    return token


def replace_token(environment: Mapping[str, str]) -> None:
    """Make a new token, and have the running app use it. Bridges follow by themselves."""
    before = read_endpoint()
    if not environment.get(TOKEN_VARIABLE):
        _store_new_token()
        # The app may have the variable though we do not.
        was_told, after = tell_app_to_reload(), read_endpoint()
        if not (was_told and before and after and before.token and before.token == after.token):
            return
    raise SettingsError(
        f"The access token comes from {TOKEN_VARIABLE}, so it cannot be replaced here.",
        "Change that variable, then restart Perplexity Tray.",
    )


def _store_new_token() -> str:
    token = secrets.token_urlsafe(32)
    write_atomically(_file(), token.encode())
    return token


def _file() -> Path:
    return paths.home() / "token"
