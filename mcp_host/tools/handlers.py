"""The functions that run the tools: the four kinds of question, result, cancel and history."""

import asyncio
import re
from datetime import datetime

from mcp_host.formatting.text import counted, one_line, title_of
from mcp_host.models.modes import Mode
from mcp_host.models.run import Outcome, Run, Selection
from mcp_host.tools import batch
from mcp_host.tools.arguments import (
    AnswerArguments,
    HistoryArguments,
    IdArguments,
    ResultArguments,
    SearchArguments,
)
from mcp_host.tools.replies import Reply, ToolCall, reply_to


async def ask(call: ToolCall, arguments: AnswerArguments | SearchArguments) -> Reply:
    delivery = await call.ask(arguments.question(Mode(call.kind)), fresh=arguments.fresh)
    return await reply_to(call, delivery, warnings=await call.core.budgets.warnings())


async def result(call: ToolCall, arguments: ResultArguments) -> Reply:
    if arguments.id.startswith(batch.PREFIX):
        return await batch.batch_result(call, arguments.id)
    return await reply_to(call, await call.wait_for(arguments.id), page=arguments.page)


async def cancel(call: ToolCall, arguments: IdArguments) -> Reply:
    ids = batch.run_ids(arguments.id) if arguments.id.startswith(batch.PREFIX) else [arguments.id]
    runs = await asyncio.gather(*(call.core.runs.cancel(run_id) for run_id in ids if run_id))
    words = {
        Outcome.CANCELLED: "is cancelled. Work that it had done may still be billed.",
        Outcome.RUNNING: "has been asked to stop.",
        Outcome.FAILED: "had already failed.",
        Outcome.REFUSED: "was refused by a budget, and never sent.",
    }
    finished = "had already finished. Read it with perplexity_result."
    text = "\n".join(f"{run.id} {words.get(run.outcome, finished)}" for run in runs)
    cancelled = sum(run.outcome is Outcome.CANCELLED for run in runs)
    return Reply(text, summary=f"{cancelled} of {counted(len(runs), 'run')} cancelled")


async def history(call: ToolCall, arguments: HistoryArguments) -> Reply:
    selection = Selection(arguments.query, answers_only=True)
    runs = await call.core.history.search(selection, arguments.limit)
    found = counted(len(runs), "saved answer")
    lead = f"{found}, newest first. Read one with perplexity_result."
    if not runs:
        lead = "No saved answer matches. Try fewer words, or ask Perplexity the question."
    entries = (_entry(run, arguments.query) for run in runs)
    return Reply("\n\n".join([lead, *entries]), summary=f"Found {found}")


def _entry(run: Run, query: str) -> str:
    asked = datetime.fromtimestamp(run.started_at)
    answer = run.answer
    text = (answer.text or " · ".join(source.title for source in answer.sources)) if answer else ""
    words = "|".join(map(re.escape, query.split()))
    found = re.search(words, text, re.IGNORECASE)
    start = max(0, found.start() - 60) if found else 0
    return (
        f"id: {run.id} ({asked:%Y-%m-%d %H:%M}, {run.tool} from {run.client})\n"
        f"Question: {title_of(run, 200)}\n"
        f"Excerpt: {'…' if start else ''}{one_line(text[start:], 240)}"
    )
