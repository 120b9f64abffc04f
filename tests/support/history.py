"""The history's file, as another program would see and lock it."""

import sqlite3
from contextlib import closing, contextmanager

from mcp_host.system import paths


def history_file():
    return paths.home() / "history.db"


def query(statement, *parameters):
    with closing(sqlite3.connect(history_file(), timeout=30)) as database, database:
        return database.execute(statement, parameters).fetchall()


def outcomes():
    return sorted(outcome for [outcome] in query("SELECT outcome FROM runs"))


@contextmanager
def locked():
    with closing(sqlite3.connect(history_file(), timeout=30)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield
