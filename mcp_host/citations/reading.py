"""Reads a sentence for what the check compares: its terms, dates and figures."""

import re
from dataclasses import dataclass

from mcp_host.citations.dates import MONTHS, Date, find_dates
from mcp_host.citations.figures import Figure, find_figures
from mcp_host.citations.units import FRACTIONS, HAN_DIGITS, NUMBER_WORDS, SCALES
from mcp_host.citations.words import terms, words

# Each character becomes one other, so that a place in the folded text is the same in the original.
_FOLDED = {
    **{wide: wide - 0xFEE0 for wide in (*range(0xFF10, 0xFF1A), 0xFF04, 0xFF05, 0xFF0E)},
    **{zero + digit: 0x30 + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **dict.fromkeys((0xA0, 0x2009, 0x202F), 0x20),
    **dict.fromkeys((0x2010, 0x2011, 0x2212), 0x2D),
    **str.maketrans("\u066b\u066c\uffe5\u0130", ".,¥i"),
}
_DIGIT = re.compile(r"\d")
_SPELLED = {*NUMBER_WORDS, *FRACTIONS, *SCALES}
_HAN_NUMBER = re.compile(f"[十{''.join(HAN_DIGITS)}]")
_VERB = re.compile(r"may(?= [a-z])")


@dataclass(frozen=True)
class Reading:
    """What one sentence holds."""

    terms: set[str]
    dates: list[Date]
    figures: list[Figure]
    months: set[int]  # all that it names, with a date or without


def read(sentence: str) -> Reading:
    folded = _fold(sentence)
    found = set(words(folded))
    months = {MONTHS[word] for word in found & MONTHS.keys()}
    has_digit = bool(_DIGIT.search(folded))
    dates, rest = find_dates(folded, names_month=bool(months)) if has_digit else ([], folded)
    # Most sentences hold no figure, and a set tells that faster than a pattern.
    has_figure = has_digit or not _SPELLED.isdisjoint(found) or _HAN_NUMBER.search(folded)
    figures = find_figures(rest, sentence) if has_figure else []
    return Reading(terms(found), dates, figures, months)


def _fold(text: str) -> str:
    """Return the text in lower case, with plain digits, spaces and hyphens."""
    text = _VERB.sub("can", text)  # "5 may close" holds no date
    return (text if text.isascii() else text.translate(_FOLDED)).lower()
