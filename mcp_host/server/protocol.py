"""The MCP server itself, the same over HTTP and stdio."""

import asyncio
from typing import Any

import anyio
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.types import (
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    PaginatedRequestParams,
)

from mcp_host import __version__
from mcp_host.endpoint import CLIENT_HEADER
from mcp_host.errors import ServerStopped
from mcp_host.server.cancel import CancelByLabel
from mcp_host.tools.catalog import INSTRUCTIONS
from mcp_host.tools.progress import Progress
from mcp_host.tools.toolbox import Toolbox, error_result

Context = ServerRequestContext[Any]


class McpServer(Server[Any]):
    """Built on the SDK's low-level server, since ours are the schemas, checks and error texts."""

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(
            "perplexity",
            title="Perplexity Tray (unofficial)",
            version=__version__,
            instructions=INSTRUCTIONS,
            get_tool_input_schema=lambda _name: None,  # no argument travels as a header
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self.middleware[:] = [CancelByLabel()]
        self._toolbox = toolbox
        self._calls: set[anyio.CancelScope] = set()

    def interrupt_calls(self) -> None:
        """End the calls under way with an error that says why, rather than a cut connection."""
        for call in self._calls:
            call.cancel()

    async def _list_tools(self, _: Context, __: PaginatedRequestParams | None) -> ListToolsResult:
        return ListToolsResult(tools=self._toolbox.listing())

    async def _call_tool(self, context: Context, params: CallToolRequestParams) -> CallToolResult:
        progress = Progress()
        arguments, client = params.arguments or {}, _client_name(context)
        # Its own task is cancelled just once, where the SDK would interrupt its clean-up too.
        call = asyncio.create_task(
            self._toolbox.call(params.name, arguments, client, progress.report)
        )
        relay = asyncio.create_task(
            progress.relay(lambda step, text: context.session.report_progress(step, message=text))
        )
        with anyio.CancelScope() as scope:
            self._calls.add(scope)
            try:
                return await asyncio.shield(call)
            finally:
                self._calls.discard(scope)
                call.cancel()
                relay.cancel()
        return error_result(
            ServerStopped(
                "Perplexity Tray's server was stopped during this call.",
                "Ask the user to start it again, then repeat the call.",
            )
        )


def _client_name(context: Context) -> str:
    if context.request and (name := context.request.headers.get(CLIENT_HEADER)):
        return str(name)[:80]
    introduction = context.session.client_params
    return introduction.client_info.name[:80] if introduction else "unknown"
