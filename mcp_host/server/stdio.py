"""A standalone server on stdin and stdout, with no port and no token."""

import asyncio
from contextlib import nullcontext

from mcp.server.stdio import stdio_server

from mcp_host.app.core import Core
from mcp_host.server.protocol import McpServer
from mcp_host.tools.toolbox import Toolbox

_LAST_REPLIES_SECONDS = 0.2


async def serve_stdio(core: Core, ended: asyncio.Event) -> None:
    """Serve until stdin closes or `ended` is set. In the second case a thread still reads stdin."""
    server = McpServer(lambda: nullcontext(Toolbox(core)))

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    serving = asyncio.create_task(serve())
    serving.add_done_callback(lambda _: ended.set())
    await ended.wait()
    if serving.done():
        serving.result()
    else:  # a signal to end counts as the client hanging up
        server.interrupt_calls()
        await asyncio.sleep(_LAST_REPLIES_SECONDS)
