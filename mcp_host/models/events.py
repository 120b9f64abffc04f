"""What a run reports to its listeners while it is under way."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_host.models.question import Source


@dataclass(frozen=True)
class Activity:
    """What the run is doing now, in words for a person."""

    text: str


@dataclass(frozen=True)
class TextDelta:
    """The next piece of the answer. It is a preview: after a retry the saved text may differ."""

    text: str


@dataclass(frozen=True)
class SourcesFound:
    """The pages that one search has just found."""

    sources: tuple[Source, ...]


RunEvent = Activity | TextDelta | SourcesFound
EventHandler = Callable[[RunEvent], None]

WAITING = Activity("Waiting for Perplexity")
WRITING = Activity("Writing the answer")


def ignore_event(_: RunEvent) -> None:
    """Do nothing, for a caller who wants only the result."""
