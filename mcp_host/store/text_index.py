"""Full-text search in any script."""

import re
import sqlite3
import unicodedata

from mcp_host.models.question import valid_unicode
from mcp_host.models.run import Run

# Scripts that put no spaces between words (or, as Korean does, join endings to them). Each of
# their characters is indexed as a word, and a search looks for them in a row.
_UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff]+"
)
_MOST_TERMS = 32


def _searchable(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _UNSPACED.sub(lambda unspaced: unspaced[0].replace("", " "), folded)


def add(connection: sqlite3.Connection, number: int, run: Run) -> None:
    parts = [run.question or ""]
    if answer := run.answer:
        parts += [answer.text, *(f"{source.title} {source.url}" for source in answer.sources)]
        parts += [source.snippet for source in answer.sources if not answer.text]
    text = _searchable(valid_unicode("\n".join(parts)))
    connection.execute("REPLACE INTO run_text (rowid, text) VALUES (?, ?)", (number, text))


def match_expression(query: str) -> str:
    """Build the FTS5 query in which every word must occur. Nothing typed is an operator."""
    words = [word for word in query.replace("\0", " ").split() if re.search(r"[^\W_]", word)]
    phrases = (_searchable(word).replace('"', '""') for word in words[:_MOST_TERMS])
    # A prefix of one or two letters would match half the index, slowly.
    return " ".join(
        f'"{phrase}"*' if re.search(r"\w{3}$|[^\x00-\x7f\s]{2}$", phrase) else f'"{phrase}"'
        for phrase in phrases
    )
