"""A message in the page that can be dismissed, or that asks before something is done."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from tray_desktop.widgets.basics import Button, Text, column, group, restyle, row
from tray_desktop.widgets.notice import Tone


class Question(QFrame):
    """Hidden until it has something to say."""

    def __init__(self, on_dismiss: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._on_dismiss = on_dismiss
        self._action: Callable[[], object] = lambda: None
        self.text = Text()
        self.yes = Button("", self._agree, "primary")
        self._answers = group(row(self.yes, Button("Cancel", self._dismiss), None))
        self._close = Button("Close", self._dismiss, "link")
        message = row(self.text, self._close)
        message.setAlignment(self._close, Qt.AlignmentFlag.AlignTop)
        layout = column(message, self._answers, spacing=8)
        layout.setContentsMargins(12, 10, 12, 10)
        self.setLayout(layout)
        self.hide()

    def tell(self, tone: Tone, text: str) -> None:
        self._say(tone, text, asking=False)

    def ask(self, tone: Tone, text: str, yes: str, action: Callable[[], object]) -> None:
        self.yes.setText(yes)
        self._action = action
        self._say(tone, text, asking=True)

    def _say(self, tone: Tone, text: str, *, asking: bool) -> None:
        restyle(self, "tone", tone.value)
        self.text.setText(text)
        self._answers.setVisible(asking)
        self._close.setVisible(not asking)
        self.show()

    def _agree(self) -> None:
        self._dismiss()
        self._action()

    def _dismiss(self) -> None:
        self.hide()
        self._on_dismiss()
