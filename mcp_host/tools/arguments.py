"""Each tool's arguments: the one definition behind its schema and its checks."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from mcp_host.errors import InvalidInput, shorten
from mcp_host.tools.filters import ContextSize, Country, Day, Domains, Languages, Recency
from mcp_host.upstream.models import Filters, Message, Mode, Question
from mcp_host.values import ANY_CASE, LIST_OR_TEXT, complaint

MAX_SEARCH_CHARACTERS = 8192


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


Query = Annotated[str, AfterValidator(_not_blank)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Raises InvalidInput, naming each argument at fault."""
        # Models fill the arguments that they mean to leave out with null or "".
        present = {name: value for name, value in given.items() if value not in (None, "")}
        try:
            return cls.model_validate(present)
        except ValidationError as error:
            faults = " ".join(cls._describe(detail) for detail in error.errors()[:4])
            raise InvalidInput(faults, "Correct the call and send it again.") from None

    @classmethod
    def _describe(cls, detail: ErrorDetails) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in detail["loc"])
        name = shorten("".join(steps).lstrip("."), 80)
        if detail["type"] == "extra_forbidden":
            similar = difflib.get_close_matches(name, cls.model_fields, n=1)
            return f"Unknown argument `{name}`." + "".join(f" Did you mean `{s}`?" for s in similar)
        return f"`{name}` {complaint(detail)}." if name else f"{complaint(detail)}."


class Turn(BaseModel):
    role: Annotated[Literal["system", "user", "assistant"], ANY_CASE]
    content: str


class AnswerArguments(Arguments):
    query: Annotated[str, Field(description="The question, with all the context it needs")] = ""
    messages: Annotated[
        tuple[Turn, ...], LIST_OR_TEXT, Field(description="Earlier turns; query comes after them")
    ] = ()
    search_recency_filter: Recency = None
    search_domain_filter: Domains = ()
    search_context_size: ContextSize = None

    @model_validator(mode="after")
    def _has_a_question(self) -> Self:
        if not self.query.strip() and not any(turn.content.strip() for turn in self.messages):
            raise ValueError("There is no question: give `query`, or `messages` with text in them")
        return self

    def question(self, mode: Mode) -> Question:
        turns = [*((turn.role, turn.content) for turn in self.messages), ("user", self.query)]
        return Question(
            mode,
            tuple(Message(role, content) for role, content in turns if content.strip()),
            Filters(
                self.search_recency_filter, self.search_domain_filter, self.search_context_size
            ),
        )


class SearchArguments(Arguments):
    query: Annotated[Query, Field(max_length=MAX_SEARCH_CHARACTERS)]
    max_results: Annotated[int, Field(ge=1, le=20)] = 10
    max_tokens_per_page: Annotated[int, Field(ge=256, le=2048)] = 1024
    country: Annotated[Country | None, Field(description='ISO code, like "US"')] = None
    search_recency_filter: Recency = None
    search_domain_filter: Domains = ()
    search_language_filter: Languages = ()
    search_after_date_filter: Annotated[Day | None, Field(description="Published from")] = None
    search_before_date_filter: Annotated[Day | None, Field(description="Published until")] = None
    last_updated_after_filter: Day | None = None
    last_updated_before_filter: Day | None = None

    @model_validator(mode="after")
    def _dates_agree(self) -> Self:
        for prefix in ("search_{}_date_filter", "last_updated_{}_filter"):
            first, last = prefix.format("after"), prefix.format("before")
            start, end = getattr(self, first), getattr(self, last)
            if self.search_recency_filter and (start or end):
                raise ValueError("Use either `search_recency_filter` or date filters, not both")
            if start and end and start > end:
                raise ValueError(f"`{first}` is later than `{last}`, so nothing could match")
        return self

    def question(self, mode: Mode = Mode.SEARCH) -> Question:
        filters = Filters(
            recency=self.search_recency_filter,
            domains=self.search_domain_filter,
            country=self.country,
            languages=self.search_language_filter,
            published_after=self.search_after_date_filter,
            published_before=self.search_before_date_filter,
            updated_after=self.last_updated_after_filter,
            updated_before=self.last_updated_before_filter,
        )
        messages = (Message("user", self.query),)
        return Question(mode, messages, filters, self.max_results, self.max_tokens_per_page)
