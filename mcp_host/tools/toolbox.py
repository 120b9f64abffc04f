"""Runs a tool call, and turns whatever comes of it into a result."""

import difflib
import logging
import time
from collections.abc import Mapping
from typing import Any, Protocol

from mcp.types import CallToolResult, TextContent, Tool

from mcp_host.errors import InvalidInput, TrayError, as_tray_error, error_text, shorten
from mcp_host.tools.catalog import TOOLS, QuestionTool
from mcp_host.tools.render import render
from mcp_host.upstream.models import Answer, Question, Report

log = logging.getLogger(__name__)


class Answerer(Protocol):
    async def answer(self, question: Question, report: Report) -> Answer: ...


def error_result(error: TrayError) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=error_text(error))], is_error=True)


class Toolbox:
    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer

    def listing(self) -> list[Tool]:
        return [tool.listing for tool in TOOLS]

    async def call(
        self, name: str, arguments: Mapping[str, Any], client: str, report: Report
    ) -> CallToolResult:
        started, outcome = time.monotonic(), "cancelled"
        try:
            tool = self._find(name)
            question = tool.arguments.read(arguments).question(tool.mode)
            text = render(await self._answerer.answer(question, report))
            outcome = "answered"
            return CallToolResult(
                content=[TextContent(text=text)], structured_content={tool.result_key: text}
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

    def _find(self, name: str) -> QuestionTool:
        tools = {tool.name: tool for tool in TOOLS}
        if name in tools:
            return tools[name]
        closest = difflib.get_close_matches(name[:80], tools, n=1, cutoff=0)[0]
        raise InvalidInput(
            f"There is no tool named `{shorten(name, 80)}`.", f"Did you mean `{closest}`?"
        )
