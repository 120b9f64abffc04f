"""What a tool's handler takes and returns, and the reply that tells a caller of its run."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from mcp_host.app.core import Core
from mcp_host.errors import InvalidInput
from mcp_host.formatting.pages import PAGE_CHARACTERS, paginate, with_notes
from mcp_host.formatting.text import age_note, counted, duration
from mcp_host.models.caller import Caller
from mcp_host.models.events import EventHandler
from mcp_host.models.question import Question
from mcp_host.models.run import Outcome
from mcp_host.runs.manager import Delivery
from mcp_host.tools import summaries


@dataclass(frozen=True)
class ToolCall:
    """What a tool's handler is given beside its arguments."""

    core: Core
    kind: str  # as in `ToolSpec`
    caller: Caller
    on_event: EventHandler

    async def ask(self, question: Question, *, fresh: bool) -> Delivery:
        wait_seconds = self.core.settings.current.wait_seconds
        return await self.core.ask(
            question, self.caller, self.on_event, fresh=fresh, wait_seconds=wait_seconds
        )

    async def wait_for(self, run_id: str) -> Delivery:
        wait_seconds = self.core.settings.current.wait_seconds
        return await self.core.runs.wait_for(run_id, self.caller, self.on_event, wait_seconds)


@dataclass(frozen=True)
class Reply:
    """What a handler returns. Of `data`, a client gets the fields in its tool's output schema."""

    text: str
    data: Mapping[str, object] = field(default_factory=dict)
    summary: str = field(kw_only=True)  # the last progress message
    # The lines of the second text block. Programs rely on the first, so what is new goes here.
    remarks: tuple[str, ...] = ()

    def with_remark(self, line: str) -> Self:
        return replace(self, remarks=(*self.remarks, line))


def still_running(run_id: str, progress: str) -> str:
    return (
        f"Not finished yet: {progress}.\n"
        f'It goes on, and is paid for only once. Call perplexity_result with id "{run_id}" to wait '
        "for the answer, and do not ask the question again. perplexity_cancel stops it."
    )


def progress_of(delivery: Delivery) -> str:
    elapsed = f"{duration(time.time() - delivery.run.started_at)} so far"
    return f"{delivery.activity} ({elapsed})" if delivery.activity else elapsed


async def reply_to(
    call: ToolCall,
    delivery: Delivery,
    *,
    page: int = 1,
    room: int | None = None,
    warnings: Sequence[str] = (),
    collect: bool = True,
) -> Reply:
    """Build the reply for a run: a page of its answer, or that it is still going.

    It raises the run's failure. With `room`, a longer answer gives its beginning and its id.
    """
    run = delivery.run
    if run.outcome is Outcome.RUNNING:
        return Reply(
            still_running(run.id, progress_of(delivery)), summary=summaries.of_running(run)
        )
    answer = await call.core.runs.answer_of(run, call.caller, collect=collect)
    pages = paginate(answer, room or PAGE_CHARACTERS)
    if page > len(pages):
        raise InvalidInput(
            f"That answer has {counted(len(pages), 'page')}.", "Ask for one of those."
        )
    notes = [*answer.notes, *warnings]
    if delivery.from_history:
        notes.append(f"{age_note(run)} Pass fresh=true for a new answer.")
    text = with_notes(notes, pages[page - 1])
    is_last = len(pages) == (1 if room else page)
    if collect and (is_last or not run.private):  # collecting erases a private run's text
        await call.core.runs.mark_collected(run, call.caller)
    reply = partial(Reply, summary=summaries.of_answer(delivery, answer))
    how = f'call perplexity_result with id "{run.id}"'
    if room and len(pages) > 1:
        return reply(f"{text}\n\n[This is only the beginning. For all of it, {how}.]")
    citations = [source.url for source in answer.sources]
    if page < len(pages):
        more = f"[Page {page} of {len(pages)}. For more, {how} and page {page + 1}.]"
        return reply(f"{text}\n\n{more}", {"citations": citations})
    if len(pages) > 1:
        return reply(f"{text}\n\n[Page {page} of {page}.]")
    # The older tools leave the list out of the text, if each marker is a position in `citations`.
    in_order = [source.id for source in answer.sources] == [*range(1, len(citations) + 1)]
    content = with_notes(notes, answer.text) if in_order else text
    return reply(text, {"content": content or text, "citations": citations})
