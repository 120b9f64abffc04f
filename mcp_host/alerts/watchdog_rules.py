"""Decides whether a tool result, as Claude Code hands it to a hook, looks like a failure."""

import json
import re
from contextlib import suppress
from typing import NamedTuple, Self

_SHORTEST_BYTES = 50
# Cancel and history are left out: their replies are short when all is well.
_TOOL = r"perplexity_(?:ask|search|reason|research|batch|result|pro_search|small|medium|large)"
_OUR_TOOL = re.compile(rf"mcp__(?:plugin_perplexity-tray_)?perplexity__({_TOOL})")
# On a short line of its own, since a good answer may well be about those words.
_NO_ANSWER = re.compile(
    r"^\W*(error\W+)?no answer received\b.{0,80}$", re.IGNORECASE | re.MULTILINE
)
_FAULTS = {
    "empty": "an empty result",
    "short": f"a result of under {_SHORTEST_BYTES} bytes",
    "no_answer": '"No answer received"',
}


class Finding(NamedTuple):
    """A tool and what was wrong with its result. It holds no question or answer."""

    tool: str
    fault: str

    @classmethod
    def read(cls, tool: str, fault: str) -> Self | None:
        return cls(tool, fault) if re.fullmatch(_TOOL, tool) and fault in _FAULTS else None

    @property
    def sentence(self) -> str:
        return f"{self.tool} returned {_FAULTS[self.fault]}."

    @property
    def advice(self) -> str:
        return (
            f"Perplexity Tray's watchdog: {self.sentence} Unless that plainly answers the "
            "question, do not treat it as evidence or fill the gap from memory without saying so. "
            "Ask once more with fresh=true. If that fails too, tell the user, and suggest "
            "`perplexity-tray doctor`."
        )


def find_fault(event: object) -> Finding | None:
    if not isinstance(event, dict) or "tool_response" not in event:
        return None
    if not (ours := _OUR_TOOL.fullmatch(str(event.get("tool_name")))):
        return None
    text = _text_of(event["tool_response"]).strip()
    if not text:
        return Finding(ours[1], "empty")
    if _NO_ANSWER.search(text):
        return Finding(ours[1], "no_answer")
    return (
        Finding(ours[1], "short") if len(text.encode(errors="replace")) < _SHORTEST_BYTES else None
    )


def _text_of(response: object) -> str:
    """Return the text of a result, which comes as text blocks or as a string of JSON."""
    if isinstance(response, str) and response.startswith("{"):
        with suppress(ValueError):
            response = json.loads(response)
    if isinstance(response, list):
        return "\n".join(map(_text_of, response))
    if isinstance(response, dict):
        for name in ("response", "results", "content", "text"):
            if name in response:
                return _text_of(response[name])
        return json.dumps(response) if response else ""
    return "" if response is None else str(response)
