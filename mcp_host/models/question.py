"""A question and its answer, the same whichever API replies."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

from mcp_host.models.modes import Mode

Report = Callable[[str], None]  # told what a running question is doing now


@dataclass(frozen=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True)
class Filters:
    recency: str | None = None
    domains: tuple[str, ...] = ()
    context_size: str | None = None
    # The rest apply to search alone.
    country: str | None = None
    languages: tuple[str, ...] = ()
    published_after: date | None = None
    published_before: date | None = None
    updated_after: date | None = None
    updated_before: date | None = None


@dataclass(frozen=True)
class Question:
    mode: Mode
    messages: tuple[Message, ...]
    filters: Filters = field(default_factory=Filters)
    reasoning_effort: str | None = None
    strip_thinking: bool = False
    max_results: int = 10
    max_tokens_per_page: int = 1024

    @property
    def text(self) -> str:
        return self.messages[-1].content


@dataclass(frozen=True)
class Source:
    id: int
    url: str
    title: str = ""
    snippet: str = ""
    date: str = ""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    estimated: bool = False


@dataclass(frozen=True)
class Answer:
    """A search has only sources. `notes` are ours: what the reader must know about the text."""

    mode: Mode
    text: str
    sources: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()
    complete: bool = True

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def cut_short(self, reason: str) -> Self:
        return replace(self, complete=False).with_note(f"This answer is incomplete. {reason}")
