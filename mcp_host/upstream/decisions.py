"""The Decisions API, as a judge of whether pages say what some claims do."""

from collections.abc import Sequence

from mcp_host.models.check import Verdict
from mcp_host.models.question import Usage
from mcp_host.upstream.client import Client, Request
from mcp_host.upstream.reply_errors import unexpected_reply
from mcp_host.upstream.wire import Json, as_object, as_text, read_usage

MOST_CLAIMS = 128  # in one request
MOST_CHARACTERS = 200_000  # within its 262,144 tokens in any script
_USD_PER_TOKEN = 0.02e-6  # the list price; the reply states no cost
_SURE_ENOUGH = 0.6
_CHOICES = {
    "supports": (Verdict.SUPPORTED, "The text states all of the claim, figures and dates included"),
    "contradicts": (Verdict.CONTRADICTED, "The text states something that rules the claim out"),
    "silent": (Verdict.NOT_FOUND, "The text leaves all or part of the claim unsaid"),
}


async def judge(client: Client, text: str, claims: Sequence[str], topic: str) -> list[Verdict]:
    """Return a verdict on each claim. Where the judge is unsure or refuses, it is unchecked."""
    criteria = {choice: meaning for choice, (_, meaning) in _CHOICES.items()}
    questions = {
        f"c{number}": {
            "type": "choice",
            # The topic tells what "it" or "they" in a single sentence stands for.
            "instructions": f"Judge by the text alone. The topic: {topic}\nThe claim: {claim}",
            "criteria": criteria,
        }
        for number, claim in enumerate(claims)
    }
    body = {"model": "pplx-decider-latest", "state": text, "questions": questions}
    reply = await client.fetch(Request("POST", "/v1/decisions", body, paid=True))
    if "answers" not in reply:
        raise unexpected_reply(client.connection.route)
    if tokens := read_usage(as_object(reply.get("usage"))).input_tokens:
        client.trace.record_usage(Usage(tokens, 0, tokens * _USD_PER_TOKEN, estimated=True))
    answers = as_object(reply["answers"])
    return [_verdict(as_object(answers.get(name))) for name in questions]


def expected_usd(text: str) -> float:
    return len(text.encode()) / 4 * _USD_PER_TOKEN  # a token is about four bytes


def _verdict(answer: Json) -> Verdict:
    choice = as_text(answer.get("choice"))
    chance = as_object(answer.get("probabilities")).get(choice, answer.get("confidence"))
    is_sure = isinstance(chance, int | float) and chance >= _SURE_ENOUGH
    return _CHOICES[choice][0] if is_sure and choice in _CHOICES else Verdict.UNCHECKED
