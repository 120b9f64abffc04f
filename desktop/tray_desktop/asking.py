"""A question asked from the window, which goes the same way as any client's."""

from concurrent.futures import Future
from typing import TYPE_CHECKING

from mcp_host.service import Service
from mcp_host.store.run import Run
from mcp_host.upstream.models import Mode, Report

if TYPE_CHECKING:
    from mcp_host.core import Core

CLIENT_NAME = "this window"


def ask(service: Service, text: str, mode: Mode, report: Report = lambda _: None) -> Future[Run]:
    """The finished run, which has an answer. `report` is called on the core's thread."""

    async def work(core: "Core") -> Run:
        from mcp_host.tools.arguments import BatchItem
        from mcp_host.tools.replies import answer_of

        question = BatchItem.read({"query": text, "mode": mode}).question()
        delivery = await core.runs.ask(question, CLIENT_NAME, report, fresh=True, wait_seconds=0)
        await answer_of(core, delivery.run)
        await core.runs.collected(delivery.run)
        return delivery.run

    return service.with_core(work)
