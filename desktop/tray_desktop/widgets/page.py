"""The base class of the window's pages."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from tray_desktop.widgets.basics import Item, Text, column, divider, group


class Page(QWidget):
    """A title and a column of content. It emits `page_requested` to open another page."""

    page_requested = Signal(str)

    def lay_out(self, title: str, introduction: str, *items: Item, footer: Item = None) -> None:
        """Lay out a page that scrolls. The footer stays in view."""
        heading = column(Text(title, "title"))
        if introduction:
            heading.addWidget(Text(introduction, "quiet"))
        body = group(column(heading, *items, None, spacing=12))
        body.setContentsMargins(24, 20, 24, 20)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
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
        layout = column(Text(title, "title"), *items, spacing=12)
        layout.setContentsMargins(24, 20, 24, 20)
        layout.setStretch(len(items), 1)
        self.setLayout(layout)
        self.setAccessibleName(title)
