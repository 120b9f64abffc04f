"""What the window remembers between runs. These are not settings; losing them costs nothing."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

WELCOME = "welcome"  # the first-run steps, and that they have been shown


class WindowState:
    def __init__(self, folder: Path) -> None:
        self._store = QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)

    def is_set(self, event: str) -> bool:
        return self._store.contains(event)

    def set(self, event: str) -> None:
        self._store.setValue(event, True)

    @property
    def geometry(self) -> QByteArray:
        stored = self._store.value("geometry")
        return stored if isinstance(stored, QByteArray) else QByteArray()

    @geometry.setter
    def geometry(self, geometry: QByteArray) -> None:
        self._store.setValue("geometry", geometry)
        self._store.sync()
