"""Deletes text so that it is gone from the files too, not only from the tables."""

import sqlite3

# A failure may quote the question, and a fingerprint would confirm a guess at it.
ERASE_TEXT = "question = NULL, answer = NULL, failure = NULL, fingerprint = NULL"


def delete_runs(connection: sqlite3.Connection, condition: str, *parameters: object) -> int:
    """How many were deleted. A run under way stays, or its answer would be lost."""
    chosen = f"FROM runs WHERE outcome != 'running' AND {condition}"
    indexed = connection.execute(
        f"DELETE FROM run_text WHERE rowid IN (SELECT number {chosen})", parameters
    )
    if indexed.rowcount:  # the index keeps a deleted row's words until it is rewritten
        connection.execute("INSERT INTO run_text (run_text) VALUES ('optimize')")
    return connection.execute(f"DELETE {chosen}", parameters).rowcount


def erase_uncollected(connection: sqlite3.Connection, finished_before: float) -> int:
    return connection.execute(
        f"UPDATE runs SET {ERASE_TEXT} WHERE private AND question IS NOT NULL AND finished_at < ?",
        (finished_before,),
    ).rowcount


def truncate_write_ahead_log(connection: sqlite3.Connection) -> None:
    """The write-ahead log holds earlier versions of each page."""
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
