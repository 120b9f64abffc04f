"""Who asks a question."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caller:
    """An AI client, or a part of this app. History keeps the `id`, and people see the `name`."""

    id: str
    name: str
    is_mcp_client: bool = True  # the id cannot tell, since a client chooses its own


TERMINAL = Caller("terminal", "Terminal", is_mcp_client=False)
WINDOW = Caller("this window", "You", is_mcp_client=False)
HEALTH_TEST = Caller("health test", "Test questions", is_mcp_client=False)
