"""The local access token, which keeps other users and web pages off the server."""

import re
import secrets
from collections.abc import Mapping

from mcp_host import paths
from mcp_host.errors import SettingsError
from mcp_host.files import write_atomically
from mcp_host.redaction import keep_secret

TOKEN_VARIABLE = "PERPLEXITY_TRAY_TOKEN"


def local_token(environment: Mapping[str, str]) -> str:
    """The variable's token, or else the stored one, which is made on first use."""
    file = paths.home() / "token"
    token = environment.get(TOKEN_VARIABLE)
    source = TOKEN_VARIABLE if token else file
    if not token and file.exists():
        token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not token:
        token = secrets.token_urlsafe(32)
        write_atomically(file, token.encode())
    keep_secret(token)
    if not re.fullmatch(r"[!-~]+", token) or token.startswith("${"):
        raise SettingsError(
            f"{source} is not usable as an access token.",
            "Use letters, digits and punctuation with no spaces, or remove it to get a random one.",
        )
    return token
