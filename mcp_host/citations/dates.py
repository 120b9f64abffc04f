"""Reads dates, in whichever order and in several languages."""

import re
from dataclasses import dataclass
from typing import NamedTuple

_MONTH_NAMES = (
    "january jan januar janvier enero janeiro gennaio januari stycznia января يناير",
    "february feb februar février febrero fevereiro febbraio februari lutego февраля فبراير",
    "march mar märz mars marzo março maart marca марта مارس",
    "april apr avril abril aprile kwietnia апреля أبريل",
    "may mai mayo maio maggio mei maj maja мая مايو",
    "june jun juni juin junio junho giugno czerwca июня يونيو",
    "july jul juli juillet julio julho luglio lipca июля يوليو",
    "august aug août agosto augustus augusti sierpnia августа أغسطس",
    "september sep sept septembre septiembre setembro settembre września сентября سبتمبر",
    "october oct oktober okt octobre octubre outubro ottobre października октября أكتوبر",
    "november nov novembre noviembre novembro listopada ноября نوفمبر",
    "december dec dezember dez décembre diciembre dezembro dicembre grudnia декабря ديسمبر",
)
MONTHS = {name: at for at, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH = rf"(?P<m>{'|'.join(sorted(MONTHS, key=len, reverse=True))})(?![^\W\d])\.?"
_YEAR = r"(?P<y>[12]\d{3})(?![\d%]|[.,]\d)"
_ORDINAL = r"(?:st|nd|rd|th|er)?"
_DAYS = rf"(?P<d>[0-3]?\d){_ORDINAL}(?:(?: ?[-\u2013] ?| to | and )(?P<last>[0-3]?\d){_ORDINAL})?"
_START = r"(?<![\d$€£])(?<!\d[.,:/])"
_NAMED = (
    rf"{_START}{_DAYS}\.?[\s-](?:of |de )?{_MONTH}(?:,?[\s-](?:de )?{_YEAR})?",
    rf"\b(?<!\bin ){_MONTH}\s{_DAYS}(?![\w%]|[.,:]\d| (?:[mb]illion|per ?cent))(?:,?\s{_YEAR})?",
    rf"\b{_MONTH},?\s(?:of |de )?{_YEAR}",
)
_NUMERIC = (
    rf"{_START}(?P<y>[12]\d{{3}})([-/.])(?P<m>[01]?\d)\2(?P<d>[0-3]?\d)(?!\d)(?:t[\d:.+z-]+)?",
    rf"{_START}(?P<d>[0-3]?\d)([-/.])(?P<other>[0-3]?\d)\2(?P<y>[12]\d{{3}}|(?<=/)\d\d)(?!\d)",
    rf"{_START}(?:{_YEAR} ?[年년] ?)?(?P<m>[01]?\d) ?[月월](?: ?(?P<d>[0-3]?\d) ?[日号일])?",
)
_NAMED_FORMS = [re.compile(pattern) for pattern in _NAMED]
_NUMERIC_FORMS = [re.compile(pattern) for pattern in _NUMERIC]
_LOOKS_NUMERIC = re.compile(r"\d(?:[-/.]\d\d?[-/.]\d| ?[月월])")


class Day(NamedTuple):
    """A date, with 0 for a year or day that is not given."""

    year: int
    month: int
    day: int

    def may_be(self, other: "Day") -> bool:
        return all(a == b or not (a and b) for a, b in zip(self, other, strict=True))


@dataclass(frozen=True)
class Date:
    """A date as written, with each day that it may mean: 03/04/2025 has two."""

    start: int
    end: int
    readings: tuple[Day, ...]
    is_range: bool  # its readings are then every day from the first to the last

    def differs_from(self, other: "Date") -> bool:
        """Tell whether the two cannot be the same, even if one gives less than the other."""
        if self.is_range and other.is_range:
            return not all(self.readings[at].may_be(other.readings[at]) for at in (0, -1))
        return not any(own.may_be(day) for own in self.readings for day in other.readings)


def find_dates(folded: str, *, names_month: bool) -> tuple[list[Date], str]:
    """Return the dates in lower-case text, and that text with the dates blanked out."""
    dates = []

    def take(found: re.Match[str]) -> str:
        if not (readings := _readings(found.groupdict())):
            return found[0]
        is_range = bool(found.groupdict().get("last"))
        dates.append(Date(found.start(), found.end(), readings, is_range))
        return ";" * len(found[0])

    forms = _NUMERIC_FORMS if _LOOKS_NUMERIC.search(folded) else []
    for form in forms + (_NAMED_FORMS if names_month else []):
        folded = form.sub(take, folded)
    return dates, folded


def _readings(parts: dict[str, str | None]) -> tuple[Day, ...]:
    year, day, last = (int(parts.get(name) or 0) for name in ("y", "d", "last"))
    if other := parts.get("other"):
        years = (1900 + year, 2000 + year) if year < 100 else (year,)
        orders = ((int(other), day), (day, int(other)))
        days = [Day(each, *order) for each in years for order in orders]
    else:
        name = parts["m"] or ""
        month = MONTHS.get(name) or int(name)
        days = [Day(year, month, each) for each in range(day, max(day, last) + 1)]
    return tuple(each for each in days if 1 <= each.month <= 12 and each.day <= 31)
