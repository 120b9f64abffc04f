"""The base class of the welcome steps."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from tray_desktop.widgets.basics import Item, Text, column


class Step(QWidget):
    """A title, a sentence and some content. It emits `done` to move on."""

    done = Signal()

    def lay_out(self, title: str, introduction: str, *items: Item) -> None:
        heading = column(Text(title, "title"), Text(introduction, "quiet"), spacing=6)
        self.setLayout(column(heading, *items, spacing=16))
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
