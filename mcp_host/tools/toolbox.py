"""Lists the tools and runs a call to one."""

import difflib
import logging
import time
from collections.abc import Mapping
from typing import Any

from mcp.types import CallToolResult, TextContent, Tool

from mcp_host.app.core import Core
from mcp_host.errors import InvalidInput, TrayError, as_tray_error, error_text, shorten
from mcp_host.models.caller import Caller
from mcp_host.models.events import EventHandler
from mcp_host.tools.catalog import TOOLS, ToolSpec
from mcp_host.tools.replies import ToolCall

log = logging.getLogger(__name__)


def error_result(error: TrayError) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=error_text(error))], is_error=True)


class Toolbox:
    """The tools of one `Core`, for any MCP transport."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def listing(self, caller: Caller) -> list[Tool]:
        """Return the tools that this caller may use."""
        await self._core.settings.reload(only_if_changed=True)
        lists_legacy = self._core.settings.current.list_legacy_tools
        return [
            tool.listing
            for tool in TOOLS.values()
            if self._core.is_allowed(tool.kind, caller) and (lists_legacy or not tool.old_name)
        ]

    async def call(
        self, name: str, arguments: Mapping[str, Any], caller: Caller, on_event: EventHandler
    ) -> CallToolResult:
        """Run a tool. A failure is returned as an error result, so that the model can read it."""
        started, outcome = time.monotonic(), "cancelled"
        try:
            tool = _find(name)
            await self._core.settings.reload(only_if_changed=True)
            self._core.require_allowed(tool.kind, caller)
            call = ToolCall(self._core, tool.kind, caller, on_event)
            reply = await tool.handler(call, tool.read_arguments(arguments))
            outcome = "answered"
            return CallToolResult(
                content=[TextContent(text=reply.text)], structured_content=tool.structured(reply)
            )
        except Exception as error:
            if not isinstance(error, TrayError):
                log.exception("A tool call failed unexpectedly.")
            failure = as_tray_error(error)
            outcome = failure.code
            return error_result(failure)
        finally:
            seconds = round(time.monotonic() - started, 3)
            fields = {
                "tool": name[:80],
                "client": caller.id,
                "outcome": outcome,
                "seconds": seconds,
            }
            log.info("Tool call ended.", extra={"fields": fields})


def _find(name: str) -> ToolSpec:
    if name in TOOLS:
        return TOOLS[name]
    closest = difflib.get_close_matches(name[:80], TOOLS, n=1, cutoff=0)[0]
    raise InvalidInput(
        f"There is no tool named `{shorten(name, 80)}`.", f"Did you mean `{closest}`?"
    )
