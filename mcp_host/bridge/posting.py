"""One request to the app's /mcp route, and the messages that come back."""

import http.client
import json
from collections.abc import Iterator

from mcp_host.bridge.messages import Message
from mcp_host.errors import TrayError
from mcp_host.system.endpoint import authorization

_ACCEPTING = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


class TokenRefused(TrayError):
    """The app refused the access token, so the request did not run."""


def post(
    connection: http.client.HTTPConnection, token: str, body: bytes, headers: dict[str, str]
) -> Iterator[Message]:
    connection.request("POST", "/mcp", body, {**authorization(token), **_ACCEPTING, **headers})
    response = connection.getresponse()
    content_type = response.getheader("Content-Type", "")
    if content_type.startswith("text/event-stream"):
        yield from (json.loads(line[5:]) for line in response if line.startswith(b"data:"))
    elif content_type.startswith("application/json"):
        yield json.loads(response.read())
    else:
        raise (TokenRefused if response.status == 401 else TrayError)(
            f"Perplexity Tray refused the request (HTTP {response.status}).",
            "Restart it, then repeat the call.",
        )
