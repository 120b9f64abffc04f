"""Deletes text so that it is gone from the files too, not only from the tables."""

import sqlite3
from dataclasses import replace
from typing import Any

from mcp_host.models.run import Run
from mcp_host.store import marks

# A failure may quote the question, a fingerprint would confirm a guess at it, and the upstream id
# would fetch it from Perplexity again.
_ERASED: dict[str, Any] = dict.fromkeys(["question", "request", "answer", "failure", "fingerprint"])
ERASE_TEXT = ", ".join([*(f"{name} = NULL" for name in _ERASED), "upstream_id = ''"])


def without_text(run: Run) -> Run:
    """Return the run as `ERASE_TEXT` leaves its row."""
    return replace(run, **_ERASED, upstream_id="")


def delete_runs(connection: sqlite3.Connection, condition: str, *parameters: object) -> int:
    """Delete the finished runs that match, and return their count. A running one stays.

    An answer's deep checks quote it, so they go with it, and it stays while one is running.
    A thread's marks go with its last run. `condition` numbers its parameters, as `?1`.
    """
    in_use = "SELECT checked_id FROM runs WHERE outcome = 'running'"
    ids = f"SELECT id FROM runs WHERE {condition} AND outcome != 'running' AND id NOT IN ({in_use})"
    chosen = (
        f"(SELECT number FROM runs WHERE id IN ({ids}) "
        f"UNION SELECT number FROM runs WHERE checked_id != '' AND checked_id IN ({ids}))"
    )
    indexed = connection.execute(f"DELETE FROM run_text WHERE rowid IN {chosen}", parameters)
    if indexed.rowcount:  # the index keeps a deleted row's words until it is rewritten
        connection.execute("INSERT INTO run_text (run_text) VALUES ('optimize')")
    count = connection.execute(f"DELETE FROM runs WHERE number IN {chosen}", parameters).rowcount
    if count:
        marks.delete_orphans(connection)
    return count


def erase_uncollected(connection: sqlite3.Connection, finished_before: float) -> int:
    """Erase the text of old private runs, and return their count."""
    unerased = "SELECT id FROM runs WHERE private AND question IS NOT NULL"
    connection.execute(f"DELETE FROM waiters WHERE run_id NOT IN ({unerased})")
    return connection.execute(
        f"UPDATE runs SET {ERASE_TEXT} WHERE private AND question IS NOT NULL AND finished_at < ?",
        (finished_before,),
    ).rowcount


def truncate_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Empty the write-ahead log, which holds earlier versions of each page."""
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
