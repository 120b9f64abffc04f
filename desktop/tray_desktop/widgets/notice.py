"""A message in the page, where the action happened, with a way forward if there is one."""

from collections.abc import Callable
from enum import StrEnum

from PySide6.QtWidgets import QFrame

from tray_desktop.widgets.basics import Button, Text, column, group, restyle, row


class Tone(StrEnum):
    INFO = "info"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


class Notice(QFrame):
    """Hidden until it has something to say."""

    def __init__(self) -> None:
        super().__init__()
        self._text = Text()
        self._action: Callable[[], object] = lambda: None
        self._button = Button("", lambda: self._action())
        self._offer = group(row(self._button, None))
        layout = column(self._text, self._offer, spacing=8)
        layout.setContentsMargins(12, 10, 12, 10)
        self.setLayout(layout)
        self.hide()

    def say(
        self, tone: Tone, text: str, offer: tuple[str, Callable[[], object]] | None = None
    ) -> None:
        restyle(self, "tone", tone.value)
        self._text.setText(text.replace("`", ""))
        self._offer.setVisible(offer is not None)
        if offer:
            label, self._action = offer
            self._button.setText(label)
        self.show()
