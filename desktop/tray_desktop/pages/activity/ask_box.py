"""The box in which a person asks a question without a client."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from mcp_host.formatting.text import one_line, request_details
from mcp_host.models.modes import MODES, QUESTION_MODES, Mode
from mcp_host.models.question import Question
from tray_desktop.widgets.basics import Button, Choice, Text, column, group, row


class AskBox(QWidget):
    """A question, its mode and its cost, with the details of one that is being asked again."""

    asked = Signal(Question)

    def __init__(self) -> None:
        super().__init__()
        self._question = QLineEdit(placeholderText="Ask Perplexity something", maxLength=2**24)
        self._question.setAccessibleName("Question")
        self._mode = Choice(
            "Kind of answer", {mode: info.title for mode, info in QUESTION_MODES.items()}
        )
        self._ask = Button("Ask", self._submit, "primary")
        self._cost = Text(role="quiet")
        self._repeated: Question | None = None  # its earlier turns and filters are sent again
        self._details = Text(verbatim=True)
        self._details_row = group(
            row(self._details, Button("Leave these out", self._drop_details, "link"))
        )
        self._question.returnPressed.connect(self._ask.click)
        self._question.textChanged.connect(self._refresh)
        self._mode.currentIndexChanged.connect(self._refresh)
        entry = row(self._question, self._mode, self._ask, spacing=8)
        self.setLayout(column(entry, self._cost, self._details_row, spacing=5))
        self.setFocusProxy(self._question)
        self._refresh()

    @property
    def is_empty(self) -> bool:
        return not self._question.text()

    def offer(self, question: Question) -> None:
        """Fill in a question without sending it, so that its cost is seen first."""
        self._question.setText(question.text)
        self._question.setCursorPosition(0)
        self._mode.choose(question.mode)
        self._repeated = question
        self._refresh()
        self._question.setFocus()

    def _entered(self) -> Question:
        mode, text = Mode(self._mode.chosen), self._question.text()
        if self._repeated:
            return self._repeated.edited(mode, text)
        return Question.from_text(mode, text)

    def _drop_details(self) -> None:
        self._repeated = None
        self._refresh()

    def _refresh(self) -> None:
        question = self._entered()
        details = request_details(question)
        self._details.setText(f"Also sent: {one_line(details, 200)}")
        self._details_row.setVisible(bool(details))
        self._ask.setEnabled(bool(question.text.strip()))
        self._cost.setText(MODES[question.mode].summary)

    def _submit(self) -> None:
        question = self._entered()
        self._repeated = None
        self._question.clear()
        self.asked.emit(question)
