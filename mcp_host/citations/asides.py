"""Tells the figures and dates that frame a claim from those that the claim is about."""

import re

from mcp_host.citations.figures import COUNT, YEAR, Figure
from mcp_host.citations.parts import Amount, Part, When

_SMALL = 20
_AS_OF = re.compile(r"\bas (?:of|at) (?:\w+ )?$", re.IGNORECASE)
_IN_BRACKETS = re.compile(r"\[[^\[\]]*$")
_CONVERSION = re.compile(r"\d\S* ?(?:\w+ )?\((?:about |roughly |~)?$")
_PLURAL = re.compile(r" (?:[a-z]+ )?(?:[a-z]{3,}s|people)\b| [A-Z]")


def is_aside(part: Part, claim: str, *, is_english: bool) -> bool:
    """Tell whether a source may well leave this out, or give it in a way that is not read."""
    if isinstance(part, When):
        return bool(_AS_OF.search(claim, 0, part.date.start))
    if not isinstance(part, Amount):
        return False
    figure = part.figure
    before, after = claim[: figure.start], claim[figure.end :]
    if figure.kind == YEAR or _IN_BRACKETS.search(before):
        return True
    if figure.kind not in ("", COUNT):
        return figure.kind != "%" and after.startswith(")") and bool(_CONVERSION.search(before))
    if not part.written.isdecimal():
        return False
    # A count before a colon may head a list or a step.
    _, colon, items = after.partition(": ")
    is_heading = colon and ("," in items or len(before.split()) < 2)
    # Other languages' words for numbers are not read.
    if figure.values[0] <= _SMALL and (is_heading or not is_english):
        return True
    return _is_in_name(figure, before, after)


def _is_in_name(figure: Figure, before: str, after: str) -> bool:
    """Tell "in Phase 3 trials" and "the S&P 500" from "in France 500 people"."""
    is_counted = figure.values[0] > _SMALL and _PLURAL.match(after)
    # The first word has a capital whether or not it is a name.
    return bool(figure.version) and " " in before.strip() and not is_counted
