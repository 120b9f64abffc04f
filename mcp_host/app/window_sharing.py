"""The ways of sharing that only the window has: the clipboard, one table, and PDF.

Each function blocks, and imports what it needs, so that an idle app does not hold the parser.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_host.models.run import Run

if TYPE_CHECKING:
    from mcp_host.models.document import Block, Table
    from mcp_host.models.paper import Paper
    from mcp_host.models.turn import Drawings

    PdfMaker = Callable[[Paper, Sequence[Block], Drawings], bytes]  # it needs Qt


def thread_as_text(runs: Sequence[Run], title: str) -> tuple[str, str]:
    """Return the thread as Markdown and as HTML."""
    from mcp_host.documents import formats
    from mcp_host.documents.paper import paper_of

    paper = paper_of(runs, title)
    return formats.as_markdown(paper), formats.as_html(paper, for_pasting=True)


def save_thread(runs: Sequence[Run], title: str, path: Path, as_pdf: PdfMaker) -> None:
    from mcp_host.documents import formats
    from mcp_host.documents.formulas import drawings_for
    from mcp_host.documents.paper import outline, paper_of

    if path.suffix.lower() != ".pdf":
        formats.save_thread(runs, title, path)
        return
    blocks = outline(paper := paper_of(runs, title))
    formats.save_file(path, as_pdf(paper, blocks, drawings_for(blocks)))


def save_table(table: Table, run: Run, path: Path) -> None:
    from mcp_host.documents import formats

    addresses = {source.id: source.url for source in run.answer.sources} if run.answer else {}
    formats.save_file(path, formats.tables_as_csv([table], addresses))
