"""The Activity page's list of questions."""

from datetime import date, datetime

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from mcp_host.formatting.text import title_of
from mcp_host.models.modes import mode_info
from mcp_host.models.run import Outcome, Thread
from tray_desktop.widgets import theme

Index = QModelIndex | QPersistentModelIndex
_FLAGS = int(Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip)


class _TwoLineDelegate(QStyledItemDelegate):
    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view
        self._line = view.fontMetrics().height() + 3

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 2 * self._line + 14)

    def prepare(self) -> None:
        """Look up the style once for all rows: each Qt call is slow while the core is busy."""
        self._style, self._metrics = self._view.style(), self._view.fontMetrics()
        self._colours = [theme.colour("text"), theme.colour("quiet")]
        on_accent = [theme.colour("on_accent")] * 2
        self._selected_colours = on_accent if self._view.hasFocus() else self._colours

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        panel = QStyle.PrimitiveElement.PE_PanelItemViewItem
        self._style.drawPrimitive(panel, option, painter, self._view)
        is_selected = option.state & QStyle.StateFlag.State_Selected
        colours = self._selected_colours if is_selected else self._colours
        area = option.rect
        left, top, width = area.left(), area.top(), area.width()
        painter.setLayoutDirection(Qt.LayoutDirection.LayoutDirectionAuto)
        for line, text in enumerate(index.data().split("\n")):
            painter.setPen(colours[line])
            shown = self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, width - 20)
            painter.drawText(
                left + 10, top + 7 + line * self._line, width - 20, self._line, _FLAGS, shown
            )


class RunList(QListWidget):
    """Lists threads, each as a title with its time and mode on a second line."""

    chosen = Signal(Thread)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("entries")
        self.setAccessibleName("Questions")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._painter = _TwoLineDelegate(self)
        self.setItemDelegate(self._painter)
        self.setUniformItemSizes(True)
        self._threads: list[Thread] = []
        self.currentRowChanged.connect(lambda index: self.chosen.emit(self._threads[index]))

    def paintEvent(self, event: QPaintEvent) -> None:
        self._painter.prepare()
        super().paintEvent(event)

    def show_threads(self, threads: list[Thread], wanted_thread: str) -> Thread | None:
        """Fill the list, and return the thread that is then selected."""
        self._threads, scrolled = threads, self.verticalScrollBar().value()
        index = next((i for i, t in enumerate(threads) if t.latest.thread_id == wanted_thread), 0)
        self.blockSignals(True)
        self.clear()
        self.addItems([f"{title_of(thread.first, 120)}\n{_facts(thread)}" for thread in threads])
        self.setCurrentRow(index)
        self.blockSignals(False)
        if index:
            self.verticalScrollBar().setValue(scrolled)
        return threads[index] if threads else None


def _facts(thread: Thread) -> str:
    run = thread.latest
    asked = datetime.fromtimestamp(run.started_at)
    when = f"{asked:%H:%M}" if asked.date() == date.today() else f"{asked.day} {asked:%b %Y}"
    state = [] if run.outcome is Outcome.ANSWERED else [run.outcome.title()]
    kind = f"{thread.turns} turns" if thread.turns > 1 else mode_info(run.mode).title
    return " · ".join([*state, when, kind])
