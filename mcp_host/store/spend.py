"""What was spent and saved, summed by local day, tool and client."""

import math
import sqlite3
from collections.abc import Callable
from dataclasses import fields
from datetime import date, datetime, time

from mcp_host.models.modes import Mode
from mcp_host.models.run import CostKind, Run
from mcp_host.models.spend import Latency, Totals, UsageReport

_LATENCY_SAMPLE = 1000


_NAMES = [field.name for field in fields(Totals)]
_SUMS = ", ".join(f"coalesce(sum({name}), 0)" for name in _NAMES)
_ADD = (
    f"INSERT INTO spend (day, mode, client, {', '.join(_NAMES)}) "
    f"VALUES (?, ?, ?{', ?' * len(_NAMES)}) "
    f"ON CONFLICT DO UPDATE SET {', '.join(f'{n} = {n} + excluded.{n}' for n in _NAMES)}"
)


def totals_of(run: Run) -> Totals:
    cost = run.cost_usd or 0
    return Totals(
        calls=run.cost_kind is not CostKind.FREE,
        unknown_calls=run.cost_kind is CostKind.UNKNOWN,
        cost_usd=cost,
        estimated_usd=cost if run.cost_kind is CostKind.ESTIMATED else 0,
        assumed_usd=run.assumed_usd,
    )


def day_of(run: Run) -> date:
    return date.fromtimestamp(run.started_at)  # not the day on which it happened to be collected


def add(connection: sqlite3.Connection, day: date, mode: str, client: str, totals: Totals) -> None:
    if totals != Totals():
        connection.execute(_ADD, (day.isoformat(), mode, client, *vars(totals).values()))


def total_since(connection: sqlite3.Connection, day: date) -> Totals:
    query = f"SELECT {_SUMS} FROM spend WHERE day >= ?"
    return _rounded(*connection.execute(query, (day.isoformat(),)).fetchone())


def report(connection: sqlite3.Connection, since: date) -> UsageReport:
    def by(column: str, label: Callable[[str], str] = str) -> dict[str, Totals]:
        query = f"SELECT {column}, {_SUMS} FROM spend WHERE day >= ? GROUP BY 1 ORDER BY 1"
        rows = connection.execute(query, (since.isoformat(),))
        return {label(key): _rounded(*sums) for key, *sums in rows}

    latencies = {f"perplexity_{mode}": _latency(connection, mode, since) for mode in Mode}
    return UsageReport(
        since,
        total_since(connection, since),
        by("day"),
        by("mode", "perplexity_{}".format),
        by("client"),
        {tool: latency for tool, latency in latencies.items() if latency},
    )


def per_day(
    connection: sqlite3.Connection, since: date, *, by_client: bool
) -> dict[str, dict[date, float]]:
    """Return the known cost of each day, for each tool or client."""
    column = "client" if by_client else "mode"
    query = (
        f"SELECT {column}, day, sum(cost_usd) FROM spend WHERE day >= ? AND cost_usd GROUP BY 1, 2"
    )
    series: dict[str, dict[date, float]] = {}
    for name, day, cost in connection.execute(query, (since.isoformat(),)):
        series.setdefault(name, {})[date.fromisoformat(day)] = cost
    return series


def _rounded(calls: int, unknown_calls: int, reused: int, *dollars: float) -> Totals:
    return Totals(calls, unknown_calls, reused, *(round(amount, 8) for amount in dollars))


def _latency(connection: sqlite3.Connection, mode: Mode, since: date) -> Latency | None:
    since = max(since, date(1971, 1, 1))  # Windows has no timestamp for a day before 1970
    rows = connection.execute(
        "SELECT finished_at - started_at FROM runs WHERE outcome = 'answered' AND mode = ? "
        "AND finished_at >= ? ORDER BY finished_at DESC LIMIT ?",
        (mode, datetime.combine(since, time.min).timestamp(), _LATENCY_SAMPLE),
    )
    seconds = sorted(row[0] for row in rows)
    ranks = (math.ceil(len(seconds) * percent / 100) - 1 for percent in (50, 90, 99))
    return Latency(*(round(seconds[rank], 3) for rank in ranks)) if seconds else None
