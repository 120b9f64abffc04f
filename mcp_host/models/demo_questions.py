"""The questions that the demo offers, each of which has a written answer."""

from mcp_host.models.modes import Mode
from mcp_host.models.question import Question

SUGGESTED: tuple[Question, ...] = (
    Question.from_text(Mode.RESEARCH, "Is a home battery worth it, and which kind should I buy?"),
    Question.from_text(Mode.ASK, "Why does bread go stale faster in the fridge?"),
    Question.from_text(Mode.ASK, "When and where can I best see the northern lights?"),
    Question.from_text(Mode.REASON, "How much does a 1% yearly fee cost over 30 years of saving?"),
)
