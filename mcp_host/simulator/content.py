"""The simulator's made-up pages and answers, which say that they are simulated."""

import zlib

from mcp_host.errors import shorten
from mcp_host.upstream.wire import Json

_PAGES = ("Overview", "Background", "Recent findings", "Open questions", "Further reading")


def pages(query: str, count: int, domains: list[str]) -> list[Json]:
    sites = [site for site in domains if not site.startswith("-")] or ["example.org"]
    topic = f"{zlib.crc32(query.encode(errors='replace')):08x}"
    return [
        {
            "title": f"{_PAGES[index % len(_PAGES)]}: {_brief(query)}",
            "url": f"https://{sites[index % len(sites)]}/{topic}/{index + 1}",
            "snippet": "A made-up excerpt, standing where the text of a real page would be.",
            "last_updated": "2026-12-01",
            # A third of real results have no date.
            **({} if index % 3 == 2 else {"date": "2026-03-02"}),
        }
        for index in range(count)
    ]


def answer_text(query: str, first_marker: str, last_marker: str) -> str:
    return (
        f"You asked: **{_brief(query)}**\n\n"
        f"This reply is simulated, so nothing was searched or billed.{first_marker} "
        "With an API key, Perplexity reads the live web and marks each claim with the page "
        f"that it came from.{last_marker}"
    )


def words(text: str) -> list[str]:
    first, *rest = text.split(" ")
    return [first, *(f" {word}" for word in rest)]


def _brief(query: str) -> str:
    return shorten(" ".join(query[:400].split()), 120)
