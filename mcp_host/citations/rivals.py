"""Finds the figure or date that a source gives where a claim gives another."""

from collections.abc import Iterator
from dataclasses import dataclass

from mcp_host.citations.dates import Date
from mcp_host.citations.evidence import Evidence
from mcp_host.citations.figures import COUNT, Figure
from mcp_host.citations.parts import Amount, Part, When
from mcp_host.citations.words import terms, words

_NEARBY = 30  # characters
_FURTHEST = 100  # times as large or small


@dataclass(frozen=True)
class Rival:
    """A figure or date of the same kind as the claim's, which the claim does not use."""

    written: str
    evidence: Evidence
    shared_parts: int  # how many parts of the claim its sentence holds
    shared_words: int  # how many words stand near both
    ratio: float  # of the larger to the smaller


def rivals_of(part: Part, claim: str, parts: list[Part], evidence: Evidence) -> Iterator[Rival]:
    """Yield the rivals in the source's best passage."""
    if not isinstance(part, Amount | When):
        return
    own = part.figure if isinstance(part, Amount) else part.date
    days = {day for each in parts if isinstance(each, When) for day in each.date.readings}
    figures = [each.figure for each in parts if isinstance(each, Amount)]
    for place in evidence.best:
        if not (shared_parts := len(evidence.by_place.get(place, ()))):
            continue
        sentence, reading = evidence.excerpt.sentences[place], evidence.excerpt.readings[place]
        others: list[tuple[Date | Figure, float]]
        if isinstance(own, Date):
            others = [(other, 1) for other in reading.dates if days.isdisjoint(other.readings)]
        else:
            others = [
                (other, _ratio(own, other))
                for other in reading.figures
                if _alike(own, claim, other, sentence)
                and not any(figure.agrees_with(other) for figure in figures)
            ]
        for other, ratio in others:
            written = sentence[other.start : other.end].rstrip(".")
            shared_words = len(_near(claim, own) & _near(sentence, other))
            yield Rival(written, evidence, shared_parts, shared_words, ratio)


def _alike(own: Figure, claim: str, other: Figure, sentence: str) -> bool:
    if own.kind != other.kind and {own.kind, other.kind} != {"", COUNT}:
        return False
    counted = _counted(claim, own)
    if counted and counted == _counted(sentence, other):
        return True
    is_close = _ratio(own, other) <= _FURTHEST or min(own.scale, other.scale) > 1
    return is_close and not (own.is_loose or other.is_loose)


def _ratio(own: Figure, other: Figure) -> float:
    small, large = sorted((own.values[0], other.values[0]))
    return large / (small or 1)


def _counted(text: str, figure: Figure) -> set[str]:
    """Return the word that the figure belongs to: the next, or the one before it in GPT-4."""
    if text.endswith("-", 0, figure.start):
        return terms(words(text[max(figure.start - _NEARBY, 0) : figure.start])[-1:])
    return terms(words(text[figure.end : figure.end + _NEARBY])[:1])


def _near(text: str, value: Date | Figure) -> set[str]:
    before = text[max(value.start - _NEARBY, 0) : value.start]
    return terms(words(f"{before} {text[value.end : value.end + _NEARBY]}"))
