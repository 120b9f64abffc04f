"""Every setting, with its default and its rule. Keys and tokens are never among them."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from mcp_host.config.proxy_address import ProxyAddress
from mcp_host.redaction import keep_secret
from mcp_host.values import ANY_CASE

PERPLEXITY_URL = "https://api.perplexity.ai"
_UNIT_SECONDS = {
    **dict.fromkeys(["ms"], 0.001),
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600),
}


def _seconds(value: object) -> float:
    match = re.fullmatch(r"(-?\d+(?:\.\d+)?) *([a-z]*)", str(value).strip().lower())
    if not match or match[2] not in _UNIT_SECONDS:
        raise ValueError("should be a length of time, such as 90s or 5m")
    return float(match[1]) * _UNIT_SECONDS[match[2]]


def _timeout(seconds: float) -> float:
    if not 0.1 <= seconds <= 86_400:
        raise ValueError("should be between 0.1 seconds and 24 hours")
    return seconds


def _base_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s@?#]", text):
        raise ValueError("should be an http:// or https:// address with no password or query")
    # People paste the address of one endpoint; we add the endpoint ourselves.
    return re.sub(r"(/v1/agent|/chat/completions)?/*$", "", parts.geturl(), count=1)


def _proxy(text: str) -> str:
    if text.lower() in ("", "system"):
        return "system"
    if text.lower() in ("none", "off", "direct"):
        return "none"
    keep_secret(ProxyAddress.parse(text).password)
    return text


def _log_level(text: object) -> object:
    return "warning" if text == "warn" else text


Timeout = Annotated[float, BeforeValidator(_seconds), AfterValidator(_timeout)]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], BeforeValidator(_log_level), ANY_CASE
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 17765

    base_url: Annotated[str, AfterValidator(_base_url)] = PERPLEXITY_URL
    proxy: Annotated[str, AfterValidator(_proxy), Field(repr=False)] = "system"
    timeout_seconds: Timeout = 300
    research_timeout_seconds: Timeout = 2700

    log_level: LogLevel = "warning"
