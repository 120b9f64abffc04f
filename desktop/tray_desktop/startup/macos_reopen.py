"""On macOS, opening an app that is running starts no second process. Qt hears of it instead."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication


def when_reopened(application: QApplication, action: Callable[[], None]) -> None:
    """Qt's only sign of it is to report the active state twice in a row."""
    previous = application.applicationState()

    def on_state(state: Qt.ApplicationState) -> None:
        nonlocal previous
        is_repeat, previous = state == previous, state
        if is_repeat and state is Qt.ApplicationState.ApplicationActive:
            action()

    application.applicationStateChanged.connect(on_state)
