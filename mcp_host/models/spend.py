"""Totals of what was spent and saved, and the usage report that is built from them."""

import operator
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Totals:
    """The calls and dollars of some group of runs."""

    calls: int = 0
    unknown_calls: int = 0  # may have been billed, but the API never said how much
    reused: int = 0
    cost_usd: float = 0
    estimated_usd: float = 0  # the part of cost_usd that comes from list prices
    assumed_usd: float = 0  # what budgets count for the unknown calls
    saved_usd: float = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Latency:
    """Percentiles of the time that a tool took to answer."""

    p50_seconds: float
    p90_seconds: float
    p99_seconds: float


@dataclass(frozen=True)
class UsageReport:
    """The totals since one day, split by day, tool and client."""

    since: date
    total: Totals
    by_day: dict[str, Totals]
    by_tool: dict[str, Totals]
    by_client: dict[str, Totals]
    latency: dict[str, Latency]
