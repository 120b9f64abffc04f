"""Finds words in the thread that is being read."""

from collections.abc import Callable, Iterator
from itertools import islice

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QLineEdit, QTextEdit

from tray_desktop.reader.text_view import TextView
from tray_desktop.widgets import theme
from tray_desktop.widgets.basics import IconButton, Text, row

_MOST_MATCHES = 500
Match = tuple[TextView, QTextCursor]


class FindBar(QFrame):
    """The search bar. It marks every match, and Enter and Shift+Enter step through them."""

    match_chosen = Signal(TextView, QTextCursor)
    closed = Signal()

    def __init__(self, views: Callable[[], list[TextView]]) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self._views = views
        self._place = 0
        self._words = QLineEdit(placeholderText="Find in this thread", maxLength=200)
        self._words.setAccessibleName("Find in this thread")
        self._count = Text(role="quiet")
        previous = IconButton("up", "Previous match", lambda: self._step(-1))
        following = IconButton("down", "Next match", lambda: self._step(1))
        close = IconButton("close", "Close the search", self.dismiss)
        layout = row(self._words, self._count, previous, following, close, spacing=8)
        layout.setContentsMargins(24, 6, 16, 6)
        self.setLayout(layout)
        self._debounce = QTimer(self, singleShot=True, interval=120)
        self._debounce.timeout.connect(lambda: self._step(-self._place))
        self._words.textChanged.connect(lambda: self._debounce.start())
        self.hide()

    def begin(self) -> None:
        self.show()
        self._words.setFocus()
        self._words.selectAll()
        self.refresh()

    def dismiss(self) -> None:
        self.hide()
        self._mark([])
        self.closed.emit()

    def refresh(self) -> list[Match]:
        """Search again, since the text may have changed."""
        if self.isHidden():
            return []
        matches = list(islice(self._matches(), _MOST_MATCHES))
        self._place %= max(len(matches), 1)
        self._mark(matches)
        total = f"{len(matches)}{'+' if len(matches) == _MOST_MATCHES else ''}"
        found = f"{self._place + 1} of {total}" if matches else "No matches"
        self._count.setText(found if self._words.text().strip() else "")
        return matches

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _step(self, step: int) -> None:
        self._place += step
        if matches := self.refresh():
            self.match_chosen.emit(*matches[self._place])

    def _matches(self) -> Iterator[Match]:
        words = " ".join(self._words.text().split())
        for view in self._views() if words else ():
            cursor = QTextCursor(view.document())
            while not (cursor := view.document().find(words, cursor)).isNull():
                yield view, cursor

    def _mark(self, matches: list[Match]) -> None:
        marks: dict[TextView, list[QTextEdit.ExtraSelection]] = {v: [] for v in self._views()}
        for place, (view, cursor) in enumerate(matches):
            mark, is_current = QTextEdit.ExtraSelection(), place == self._place
            mark.cursor = cursor
            mark.format.setBackground(theme.colour("accent" if is_current else "match"))
            mark.format.setForeground(theme.colour("on_accent" if is_current else "text"))
            marks[view].append(mark)
        for view, own in marks.items():
            view.setExtraSelections(own)
