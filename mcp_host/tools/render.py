"""An answer as the text that a model reads."""

from mcp_host.upstream.models import Answer, Mode, Source


def render(answer: Answer) -> str:
    notes = "".join(f"[{note}]\n\n" for note in answer.notes)
    if answer.mode is Mode.SEARCH:
        listing = "".join(map(_search_result, answer.sources))
        return f"{notes}Found {len(answer.sources)} search results:\n\n{listing}"
    # The text is never rewritten: what looks like a citation may be code.
    citations = "".join(f"[{source.id}] {source.url}\n" for source in answer.sources)
    return notes + answer.text + (f"\n\nCitations:\n{citations}" if citations else "")


def _search_result(source: Source) -> str:
    details = [f"URL: {source.url}", source.snippet, source.date and f"Date: {source.date}"]
    lines = "".join(f"   {detail}\n" for detail in details if detail)
    return f"{source.id}. **{source.title or source.url}**\n{lines}\n"
