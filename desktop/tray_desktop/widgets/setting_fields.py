"""A form's fields, each tied to a setting."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLabel, QLineEdit, QWidget

from mcp_host.config.sources import Configuration
from tray_desktop.widgets.basics import Text, column


def override_note(configuration: Configuration, setting: str) -> str:
    source = configuration.overrides.get(setting)
    return f"Set by {source}, so it cannot be changed here." if source else ""


def form(*rows: tuple[str, QWidget]) -> QGridLayout:
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setSpacing(10)
    grid.setColumnStretch(1, 1)
    for index, (text, field) in enumerate(rows):
        label = QLabel(text)
        label.setBuddy(field)
        label.setFixedSize(label.fontMetrics().averageCharWidth() * 16, 30)
        (field.focusProxy() or field).setAccessibleName(text)
        grid.addWidget(label, index, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(field, index, 1)
    return grid


class SettingField(QWidget):
    """A line of text. What the person has typed is never overwritten by a refresh."""

    edited = Signal()
    submitted = Signal()

    def __init__(self, setting: str, hint: str = "", *, narrow: bool = False) -> None:
        super().__init__()
        self.setting = setting
        self._hint = hint
        self._stored = ""
        self.line = QLineEdit()
        self.line.textEdited.connect(self.edited)
        self.line.returnPressed.connect(self.submitted)
        if narrow:
            self.line.setMaximumWidth(130)
        self._note = Text(role="quiet")
        self.setLayout(column(self.line, self._note))
        self.setFocusProxy(self.line)

    @property
    def changes(self) -> dict[str, object]:
        return {self.setting: self.line.text()} if self.line.text() != self._stored else {}

    def show_stored(self, configuration: Configuration, *, discard_edits: bool = False) -> None:
        untouched = discard_edits or not self.changes
        self._stored = _as_text(self.setting, getattr(configuration.settings, self.setting))
        if untouched and self.line.text() != self._stored:
            self.line.setText(self._stored)
        note = override_note(configuration, self.setting)
        self.line.setEnabled(not note)
        self._note.show_text(note or self._hint)


def _as_text(setting: str, value: object) -> str:
    if setting.endswith("_seconds") and isinstance(value, int | float):
        return f"{value / 60:g} min" if value and value % 60 == 0 else f"{value:g} s"
    return "" if value is None else str(value)
