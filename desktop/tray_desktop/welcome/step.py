"""What every step has: a title, a sentence, its content, and a way on."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from tray_desktop.widgets.basics import Item, Text, column


class Step(QWidget):
    done = Signal()

    def lay_out(self, title: str, introduction: str, *items: Item) -> None:
        heading = column(Text(title, "title"), Text(introduction, "quiet"), spacing=6)
        self.setLayout(column(heading, *items, spacing=16))
        self.setAccessibleName(title)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
