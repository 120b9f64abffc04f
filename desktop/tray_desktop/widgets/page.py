"""The base class of the window's pages."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from tray_desktop.widgets.basics import Item, Text, column, divider, group


class Page(QWidget):
    """A title and a column of content. It emits `page_requested` to open another page."""

    page_requested = Signal(str)
    library_search_requested = Signal()

    def find(self) -> None:  # type: ignore[override]
        """Respond to Ctrl+F. A page that has a search of its own overrides this."""
        self.library_search_requested.emit()

    def may_leave(self, retry: Callable[[], object]) -> bool:
        """Return whether the page can be left now.

        A page that would lose something asks the person, and calls `retry` once that is settled.
        """
        return True

    def heading(self, title: str) -> list[QWidget]:
        return [Text(title, "title")]

    def lay_out(self, title: str, introduction: str, *items: Item, footer: Item = None) -> None:
        """Lay out a page that scrolls. The footer stays in view."""
        heading = self.heading(title)
        if introduction:
            heading.append(Text(introduction, "quiet"))
        if heading:
            items = (column(*heading), *items)
        body = group(column(*items, None, spacing=12))
        body.setContentsMargins(24, 20, 24, 20)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(body)
        layout = column(scroller, spacing=0)
        layout.setStretch(0, 1)
        if footer:
            pinned = column(footer)
            pinned.setContentsMargins(24, 12, 24, 12)
            layout.addWidget(divider())
            layout.addLayout(pinned)
        self.setLayout(layout)
        self.setAccessibleName(title)

    def lay_out_to_fill(self, title: str, *items: Item) -> None:
        """Lay out a page whose last item fills the space and scrolls by itself."""
        layout = column(*self.heading(title), *items, spacing=12)
        layout.setContentsMargins(24, 20, 24, 20)
        layout.setStretch(layout.count() - 1, 1)
        self.setLayout(layout)
        self.setAccessibleName(title)
