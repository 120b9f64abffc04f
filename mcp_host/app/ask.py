"""A question from the app itself, which goes the same way as any client's."""

from mcp_host.app.core import Core
from mcp_host.models.modes import Mode
from mcp_host.models.run import Run
from mcp_host.tools.arguments import BatchItem
from mcp_host.tools.replies import answer_of


async def ask_afresh(core: Core, text: str, mode: Mode, client: str) -> Run:
    """The finished run, which has an answer. Raises what stopped it."""
    question = BatchItem.read({"query": text, "mode": mode}).question()
    delivery = await core.runs.ask(question, client, lambda _: None, fresh=True, wait_seconds=0)
    await answer_of(core, delivery.run)
    await core.runs.collected(delivery.run)
    return delivery.run
