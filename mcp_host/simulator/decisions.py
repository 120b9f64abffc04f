"""A simulated Decisions API, which judges by counting the words that two texts share."""

import re
from collections.abc import Callable

from mcp_host.simulator.rules import ApiError
from mcp_host.upstream.wire import Json, as_object, as_text

SUPPORTS, CONTRADICTS, SILENT = 0, 1, -1  # places among a question's choices
Chooser = Callable[[str, str], int]  # given the claim and the text


def _choose_by_words(claim: str, state: str) -> int:
    """Support a claim if none of its words is missing, and contradict it if only figures are."""
    if not (missing := _words(claim) - _words(state)):
        return SUPPORTS
    return CONTRADICTS if all(word[0].isdigit() for word in missing) else SILENT


def decide(body: Json, choose: Chooser = _choose_by_words) -> Json:
    questions, state = as_object(body.get("questions")), as_text(body.get("state"))
    if body.keys() != {"model", "state", "questions"} or not 1 <= len(questions) <= 128:
        raise ApiError(400, "invalid_request", "invalid request")
    answers = {name: _answer(as_object(each), state, choose) for name, each in questions.items()}
    usage = {"input_tokens": len(state) // 4 + 50 * len(questions), "output_tokens": 0}
    return {"model": body["model"], "answers": answers, "usage": usage}


def _answer(question: Json, state: str, choose: Chooser) -> Json:
    choices = [*as_object(question.get("criteria"))]
    if question.get("type") != "choice" or len(choices) < 2:
        raise ApiError(400, "invalid_request", "invalid request")
    claim = as_text(question.get("instructions")).rpartition("\n")[2].partition(": ")[2]
    index = choose(claim, state)
    rest = 0.1 / (len(choices) - 1)
    chances = dict.fromkeys(choices, rest) | {choices[index]: 0.9}
    return {"type": "choice", "choice": choices[index], "confidence": 0.9, "probabilities": chances}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?|\w+", text.lower()))
