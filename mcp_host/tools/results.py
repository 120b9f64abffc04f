"""The tools that work on runs already made: result, cancel and history. All are free."""

import asyncio
import re
from datetime import datetime

from mcp_host.app.core import Core
from mcp_host.formatting.text import counted, one_line, title_of
from mcp_host.models.question import Report
from mcp_host.models.run import Outcome, Run, Selection
from mcp_host.tools import batch
from mcp_host.tools.arguments import HistoryArguments, ResultArguments
from mcp_host.tools.replies import Reply, reply_to


async def result(core: Core, arguments: ResultArguments, report: Report) -> Reply:
    if arguments.id.startswith(batch.PREFIX):
        return await batch.batch_result(core, arguments.id, report)
    delivery = await core.runs.result(arguments.id, report, core.engine.settings.wait_seconds)
    return await reply_to(core, delivery, page=arguments.page)


async def cancel(core: Core, given_id: str) -> Reply:
    ids = batch.run_ids(given_id) if given_id.startswith(batch.PREFIX) else [given_id]
    runs = await asyncio.gather(*(core.runs.cancel(run_id) for run_id in ids if run_id))
    words = {
        Outcome.CANCELLED: "is cancelled. Work that it had done may still be billed.",
        Outcome.RUNNING: "has been asked to stop.",
        Outcome.FAILED: "had already failed.",
    }
    finished = "had already finished. Read it with perplexity_result."
    return Reply("\n".join(f"{run.id} {words.get(run.outcome, finished)}" for run in runs))


async def history(core: Core, arguments: HistoryArguments) -> Reply:
    runs = await core.history.search(Selection(arguments.query, answers_only=True), arguments.limit)
    if not runs:
        return Reply("No saved answer matches. Try fewer words, or ask Perplexity the question.")
    lead = f"{counted(len(runs), 'saved answer')}, newest first. Read one with perplexity_result."
    entries = (_entry(run, arguments.query) for run in runs)
    return Reply("\n\n".join([lead, *entries]))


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
        f"Excerpt: {'…' * bool(start)}{one_line(text[start:], 240)}"
    )
