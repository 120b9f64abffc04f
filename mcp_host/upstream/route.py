"""Where requests go, and how they get there."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from mcp_host.config.proxy_address import ProxyAddress


@dataclass(frozen=True)
class Route:
    base_url: str
    proxy: ProxyAddress | None = None

    @property
    def name(self) -> str:
        """What errors call the other end."""
        return "Perplexity"

    @property
    def location(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def proxy_relays_plain_http(self) -> bool:
        """Whether a reply might be the proxy's own, since no tunnel leads through it."""
        return bool(self.proxy and self.proxy.server.startswith("http") and self.base_url[4] == ":")
