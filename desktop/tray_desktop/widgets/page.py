"""What every page has: a title, and a column that scrolls."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from tray_desktop.widgets.basics import Item, Text, column, divider, group


class Page(QWidget):
    page_requested = Signal(str)

    def lay_out(self, title: str, introduction: str, *items: Item, footer: Item = None) -> None:
        """The footer stays in view while the rest scrolls."""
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
        """For a page whose last item scrolls by itself."""
        layout = column(Text(title, "title"), *items, spacing=12)
        layout.setContentsMargins(24, 20, 24, 20)
        layout.setStretch(len(items), 1)
        self.setLayout(layout)
        self.setAccessibleName(title)
