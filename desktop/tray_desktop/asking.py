"""A question asked from the window."""

from concurrent.futures import Future
from typing import TYPE_CHECKING

from mcp_host.models.modes import Mode
from mcp_host.models.run import Run
from mcp_host.service import Service

if TYPE_CHECKING:
    from mcp_host.app.core import Core

CLIENT_NAME = "this window"


def ask(service: Service, text: str, mode: Mode) -> Future[Run]:
    async def work(core: "Core") -> Run:
        from mcp_host.app.ask import ask_afresh  # on the core's thread, so the window need not wait

        return await ask_afresh(core, text, mode, CLIENT_NAME)

    return service.with_core(work)
