"""What the window remembers between starts. These are not settings, and may be lost."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings

WELCOME = "welcome"  # the first-run page's name, and the flag that it has been shown


class WindowState:
    """The window's geometry and appearance, and what has been shown once, in window.ini."""

    def __init__(self, folder: Path) -> None:
        self._store = QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)

    def is_set(self, flag: str) -> bool:
        return self._store.contains(flag)

    def set(self, flag: str) -> None:
        self._store.setValue(flag, True)

    @property
    def geometry(self) -> QByteArray:
        stored = self._store.value("geometry")
        return stored if isinstance(stored, QByteArray) else QByteArray()

    @geometry.setter
    def geometry(self, geometry: QByteArray) -> None:
        self._store.setValue("geometry", geometry)
        self._store.sync()

    @property
    def appearance(self) -> str:
        """The person's choice of "light" or "dark", or else "system"."""
        stored = self._store.value("appearance")
        return str(stored) if stored in ("light", "dark") else "system"

    @appearance.setter
    def appearance(self, appearance: str) -> None:
        self._store.setValue("appearance", appearance)
        self._store.sync()
