"""Runs a tool call, and turns whatever comes of it into a result."""

import difflib
import logging
import time
from collections.abc import Mapping
from typing import Any

from mcp.types import CallToolResult, TextContent, Tool

from mcp_host.app.core import Core
from mcp_host.errors import InvalidInput, TrayError, as_tray_error, error_text, shorten
from mcp_host.models.modes import Mode
from mcp_host.models.question import Report
from mcp_host.tools import batch, results
from mcp_host.tools.arguments import (
    AnswerArguments,
    Arguments,
    BatchArguments,
    HistoryArguments,
    IdArguments,
    ResultArguments,
    SearchArguments,
)
from mcp_host.tools.catalog import TOOLS, ToolSpec
from mcp_host.tools.replies import Reply, low_budgets, reply_to

log = logging.getLogger(__name__)


def error_result(error: TrayError) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=error_text(error))], is_error=True)


class Toolbox:
    def __init__(self, core: Core) -> None:
        self._core = core

    async def listing(self) -> list[Tool]:
        await self._core.follow_settings_file()
        settings = self._core.engine.settings
        return [
            tool.listing
            for tool in TOOLS.values()
            if tool.kind not in settings.disabled_tools
            and (settings.list_legacy_tools or not tool.is_legacy)
        ]

    async def call(
        self, name: str, arguments: Mapping[str, Any], client: str, report: Report
    ) -> CallToolResult:
        started, outcome = time.monotonic(), "cancelled"
        try:
            tool = _find(name)
            await self._core.follow_settings_file()
            self._core.engine.settings.require_enabled(tool.kind)
            given = tool.arguments.read(arguments).model_copy(update=tool.presets(arguments))
            reply = await self._run(tool, given, client, report)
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
            fields = {"tool": name[:80], "client": client, "outcome": outcome, "seconds": seconds}
            log.info("Tool call ended.", extra={"fields": fields})

    async def _run(self, tool: ToolSpec, given: Arguments, client: str, report: Report) -> Reply:
        core = self._core
        match given:
            case AnswerArguments() | SearchArguments():
                delivery = await core.runs.ask(
                    given.question(Mode(tool.kind)),
                    client,
                    report,
                    fresh=given.fresh,
                    wait_seconds=core.engine.settings.wait_seconds,
                )
                return await reply_to(core, delivery, warnings=await low_budgets(core))
            case BatchArguments():
                return await batch.ask_batch(core, given, client, report)
            case ResultArguments():
                return await results.result(core, given, report)
            case IdArguments():
                return await results.cancel(core, given.id)
            case HistoryArguments():
                return await results.history(core, given)
        raise NotImplementedError(tool.name)


def _find(name: str) -> ToolSpec:
    if name in TOOLS:
        return TOOLS[name]
    closest = difflib.get_close_matches(name[:80], TOOLS, n=1, cutoff=0)[0]
    raise InvalidInput(
        f"There is no tool named `{shorten(name, 80)}`.", f"Did you mean `{closest}`?"
    )
