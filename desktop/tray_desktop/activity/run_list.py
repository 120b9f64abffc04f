"""The list of questions: each a title, with its time and kind in a quieter line below."""

from datetime import date, datetime

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from mcp_host.store.run import Outcome, Run
from mcp_host.wording import title_of
from tray_desktop import theme
from tray_desktop.names import MODES

Index = QModelIndex | QPersistentModelIndex


class _TwoLines(QStyledItemDelegate):
    def __init__(self, view: QListWidget) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, 2 * self._view.fontMetrics().height() + 20)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view = self._view
        view.style().drawPrimitive(
            QStyle.PrimitiveElement.PE_PanelItemViewItem, option, painter, view
        )
        colours = [view.palette().color(QPalette.ColorRole.Text), theme.colour("quiet")]
        if view.hasFocus() and option.state & QStyle.StateFlag.State_Selected:
            colours = [theme.colour("on_accent")] * 2
        area = option.rect.adjusted(10, 7, -10, -7)
        area.setHeight(area.height() // 2)
        painter.save()
        for text, colour in zip(index.data().split("\n"), colours, strict=True):
            painter.setPen(colour)
            painter.setLayoutDirection(Qt.LayoutDirection.LayoutDirectionAuto)
            shown = view.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip, shown)
            area.translate(0, area.height())
        painter.restore()


class RunList(QListWidget):
    chosen = Signal(Run)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("entries")
        self.setAccessibleName("Questions")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_TwoLines(self))
        self.setUniformItemSizes(True)
        self._runs: list[Run] = []
        self.currentRowChanged.connect(lambda index: self.chosen.emit(self._runs[index]))

    def show_runs(self, runs: list[Run], wanted_id: str) -> Run | None:
        """Returns the run that is then selected."""
        self._runs, scrolled = runs, self.verticalScrollBar().value()
        index = next((i for i, run in enumerate(runs) if run.id == wanted_id), 0)
        self.blockSignals(True)
        self.clear()
        self.addItems([f"{title_of(run, 120)}\n{_facts(run)}" for run in runs])
        self.setCurrentRow(index)
        self.blockSignals(False)
        if index:
            self.verticalScrollBar().setValue(scrolled)
        return runs[index] if runs else None


def _facts(run: Run) -> str:
    asked = datetime.fromtimestamp(run.started_at)
    when = f"{asked:%H:%M}" if asked.date() == date.today() else f"{asked.day} {asked:%b %Y}"
    state = [] if run.outcome is Outcome.ANSWERED else [run.outcome.title()]
    return " · ".join([*state, when, MODES[run.mode][0]])
