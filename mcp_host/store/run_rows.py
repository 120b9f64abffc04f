"""Runs to rows and back."""

import json
import sqlite3
from dataclasses import fields

from mcp_host.models.modes import Mode
from mcp_host.models.question import Answer, Source
from mcp_host.models.run import CostKind, Failure, Outcome, Run

_COLUMNS = [field.name for field in fields(Run)]
_FLAGS = [field.name for field in fields(Run) if field.type is bool]
_INSERT = f"INTO runs ({', '.join(_COLUMNS)}) VALUES ({', '.join(f':{c}' for c in _COLUMNS)})"
# The two signals belong to other processes, so the owner's saves leave them alone.
_UPDATED = [c for c in _COLUMNS if c not in ("awaited_elsewhere", "stop_requested")]
_UPSERT = (
    f"INSERT {_INSERT} ON CONFLICT (id) DO UPDATE SET "
    f"{', '.join(f'{c} = excluded.{c}' for c in _UPDATED)} ON CONFLICT DO NOTHING RETURNING number"
)


def save(connection: sqlite3.Connection, run: Run) -> int | None:
    """The row's number, or None if an identical run is already under way."""
    values = {name: getattr(run, name) for name in _COLUMNS}
    values["notes"] = json.dumps(run.notes)
    for name in ("answer", "failure"):
        values[name] = values[name] and json.dumps(values[name], default=vars, ensure_ascii=False)
    rows = connection.execute(_UPSERT, values).fetchall()
    return rows[0][0] if rows else None


def select(connection: sqlite3.Connection, clauses: str, *parameters: object) -> list[Run]:
    rows = connection.execute(f"SELECT runs.* FROM runs {clauses}", parameters)
    return [_read(row) for row in rows]


def _read(row: sqlite3.Row) -> Run:
    values = {name: row[name] for name in _COLUMNS}
    values.update((name, bool(row[name])) for name in _FLAGS)
    values |= {
        "mode": Mode(row["mode"]),
        "outcome": Outcome(row["outcome"]),
        "cost_kind": CostKind(row["cost_kind"]),
        "notes": tuple(json.loads(row["notes"])),
        "failure": row["failure"] and Failure(**json.loads(row["failure"])),
        "answer": row["answer"] and _read_answer(row["answer"]),
    }
    return Run(**values)


def _read_answer(text: str) -> Answer:
    stored = json.loads(text)
    sources = tuple(Source(**source) for source in stored["sources"])
    return Answer(
        Mode(stored["mode"]), stored["text"], sources, tuple(stored["notes"]), stored["complete"]
    )
