"""`serve --no-token`: only programs on this computer may get in, and no web page at large."""

from mcp_host.config.settings import Settings
from mcp_host.config.token import TOKEN_VARIABLE
from mcp_host.errors import SettingsError
from mcp_host.server.guard import Access
from mcp_host.system.loopback import is_loopback


def access_without_token(settings: Settings) -> Access:
    """A later edit of the settings must not open it to all."""
    hosts, origins = (
        {*names} - {"*"} for names in (settings.allowed_hosts, settings.allowed_origins)
    )
    return Access(None, tuple(hosts), tuple(origins))


def require_safe_without_token(settings: Settings) -> None:
    if not is_loopback(settings.host):
        raise SettingsError(
            f"--no-token would let anyone who can reach {settings.host} spend your credit.",
            f"Listen on 127.0.0.1, or drop --no-token and set {TOKEN_VARIABLE}.",
        )
    if "*" in settings.allowed_origins + settings.allowed_hosts:
        raise SettingsError(
            "--no-token with * for the allowed origins or hosts would let any web page in.",
            "Name each one, or drop --no-token.",
        )
