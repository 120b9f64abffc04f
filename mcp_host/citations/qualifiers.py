"""Reads the words around a figure that change what it means: hedges, periods and names."""

import re

from mcp_host.citations.words import stem

_HEDGE = re.compile(
    r"""(?<![a-z])(?:(?P<over>over|above|more\ than|at\ least|exceed\w*|upwards\ of|>|超过)
    |(?P<under>under|below|less\ than|fewer\ than|<)|(?P<nearly>nearly|almost|close\ to|近)
    |(?P<about>about|around|roughly|approximately|approx\.|some|estimated|~|≈|约|約))
    \ ?(?:us)?$""",
    re.VERBOSE,
)
_NEGATED = re.compile(r"\b(?:no|not|never|cannot)\b|n['\u2019]t\b")
_PERIOD = re.compile(
    r"""(?:\ ?/\ ?|\ (?:per|an?|each|every)\ |\ (?=[a-z]+ly\b))
    (?:(?P<hour>hour|hr)|(?P<day>day|dai)|(?P<week>week)|(?P<month>month|mo)
        |(?P<year>year|yr|annum|annual))(?:ly)?\b(?!\ (?:ago|earlier|later|before|after))
    |\ ?(?:(?P<am>a\.m\b|am\b(?!\ \d))|(?P<pm>p\.?m\b))""",
    re.VERBOSE,
)
_NAME = re.compile(r"(?<![\w&.])(?:([a-z]?[A-Z][\w&.+#]*(?<!\.)|version)[ -]|v)$")


def hedge_of(folded: str, start: int, end: int) -> str:
    """Return "over", "under", "nearly" or "about", if the figure is hedged."""
    if folded.startswith("+", end):
        return "over"
    if not (found := _HEDGE.search(folded, max(start - 18, 0), start)):
        return ""
    hedge = found.lastgroup or ""
    if _NEGATED.search(folded, max(found.start() - 12, 0), found.start()):
        return {"over": "under", "under": "over"}.get(hedge, hedge)
    return hedge


def bounds(hedge: str, error: float) -> tuple[float, float]:
    """Return the least and the most that a source may give, as shares of the figure."""
    below = {"under": 0.2, "nearly": 0.2, "about": 0.1}.get(hedge, 0)
    above = {"over": 0.25, "about": 0.1}.get(hedge, 0)
    return 1 - max(error, below), 1 + max(error, above)


def period_after(folded: str, end: int) -> tuple[str, int]:
    """Return the period of a rate, or the half of the day, and where its words end."""
    found = _PERIOD.match(folded, end)
    return (found.lastgroup or "", found.end()) if found else ("", end)


def follows_name(sentence: str, start: int) -> bool:
    """Tell whether the number at `start` follows a name, as in Python 3.12 or version 2."""
    found = _NAME.search(sentence, max(start - 20, 0), start)
    return bool(found and (not found[1] or stem(found[1])))
