"""What a caller is told of its run: the answer, a page of it, or that it is still going."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from mcp_host.app.core import Core
from mcp_host.errors import InvalidInput, UnknownRun, restore_error
from mcp_host.formatting.pages import PAGE_CHARACTERS, paginate, with_notes
from mcp_host.formatting.text import counted, duration
from mcp_host.models.question import Answer, Source
from mcp_host.models.run import Outcome, Run
from mcp_host.runs.budget import budgets
from mcp_host.runs.manager import Delivery


@dataclass(frozen=True)
class Reply:
    text: str
    sources: tuple[Source, ...] = ()
    bare_text: str = ""  # without the list of citations; only for an answer on one page


def still_running(run_id: str, progress: str) -> str:
    return (
        f"Not finished yet: {progress}.\n"
        f'It goes on, and is paid for only once. Call perplexity_result with id "{run_id}" to wait '
        "for the answer, and do not ask the question again. perplexity_cancel stops it."
    )


def from_history(run: Run) -> str:
    return f"From history, {duration(time.time() - (run.finished_at or 0))} old, at no cost."


def progress_of(delivery: Delivery) -> str:
    elapsed = f"{duration(time.time() - delivery.run.started_at)} so far"
    return f"{delivery.activity} ({elapsed})" if delivery.activity else elapsed


async def low_budgets(core: Core) -> list[str]:
    found = await budgets(core.journal, core.engine.settings)
    return [f"Budget warning: {budget.summary}" for budget in found[:1] if budget.is_low]


async def answer_of(core: Core, run: Run, *, collect: bool = True) -> Answer:
    """A finished run's answer. Raises its failure, which then counts as collected."""
    if run.answer:
        return run.answer
    if collect:
        await core.runs.collected(run)
    if failure := run.failure:
        raise restore_error(failure.code, failure.what, failure.remedy, failure.retry_can_help)
    raise UnknownRun(
        "That run's text was not kept, as the privacy settings ask.", "Ask the question again."
    )


async def reply_to(
    core: Core,
    delivery: Delivery,
    *,
    page: int = 1,
    room: int | None = None,
    warnings: Sequence[str] = (),
    collect: bool = True,
) -> Reply:
    """Raises the run's failure. With `room`, a longer answer gives its beginning and its id."""
    run = delivery.run
    if run.outcome is Outcome.RUNNING:
        return Reply(still_running(run.id, progress_of(delivery)))
    answer = await answer_of(core, run, collect=collect)
    pages = paginate(answer, room or PAGE_CHARACTERS)
    if page > len(pages):
        raise InvalidInput(
            f"That answer has {counted(len(pages), 'page')}.", "Ask for one of those."
        )
    notes = [*answer.notes, *warnings]
    if delivery.from_history:
        notes.append(f"{from_history(run)} Pass fresh=true for a new answer.")
    text = with_notes(notes, pages[page - 1])
    is_last = len(pages) == (1 if room else page)
    if collect and (is_last or not run.private):  # collecting erases a private run's text
        await core.runs.collected(run)
    call = f'call perplexity_result with id "{run.id}"'
    if room and len(pages) > 1:
        return Reply(f"{text}\n\n[This is only the beginning. For all of it, {call}.]")
    if page < len(pages):
        return Reply(
            f"{text}\n\n[Page {page} of {len(pages)}. For more, {call} and page {page + 1}.]",
            answer.sources,
        )
    if len(pages) > 1:
        return Reply(f"{text}\n\n[Page {page} of {page}.]")
    return Reply(text, answer.sources, with_notes(notes, answer.text))
