"""Lets a person try any mode without a client."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from mcp_host.models.modes import MODES, Mode
from tray_desktop.widgets.basics import Button, Choice, Text, column, row


class AskBox(QWidget):
    asked = Signal(str, Mode)

    def __init__(self) -> None:
        super().__init__()
        self._question = QLineEdit(placeholderText="Ask Perplexity something", maxLength=2**24)
        self._question.setAccessibleName("Question")
        self._mode = Choice("Kind of answer", {mode: info.title for mode, info in MODES.items()})
        self._ask = Button("Ask", self._submit, "primary")
        self._cost = Text(role="quiet")
        self._question.returnPressed.connect(self._ask.click)
        self._question.textChanged.connect(self._refresh)
        self._mode.currentIndexChanged.connect(self._refresh)
        self.setLayout(
            column(row(self._question, self._mode, self._ask, spacing=8), self._cost, spacing=5)
        )
        self.setFocusProxy(self._question)
        self._refresh()

    @property
    def is_empty(self) -> bool:
        return not self._question.text()

    def offer(self, text: str, mode: Mode) -> None:
        """Filled in but not sent, so that its cost is seen first."""
        self._question.setText(text)
        self._question.setCursorPosition(0)
        self._mode.choose(mode)
        self._question.setFocus()

    def _refresh(self) -> None:
        self._ask.setEnabled(bool(self._question.text().strip()))
        self._cost.setText(MODES[Mode(self._mode.chosen)].summary)

    def _submit(self) -> None:
        text = self._question.text()
        self._question.clear()
        self.asked.emit(text, Mode(self._mode.chosen))
