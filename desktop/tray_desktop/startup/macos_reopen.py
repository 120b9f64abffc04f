"""Notices that the running app was opened again on macOS, which starts no second process."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication


def when_reopened(application: QApplication, action: Callable[[], None]) -> None:
    """Call `action` when Qt reports the active state twice in a row, which is the only sign."""
    previous = application.applicationState()

    def on_state(state: Qt.ApplicationState) -> None:
        nonlocal previous
        is_repeat, previous = state == previous, state
        if is_repeat and state is Qt.ApplicationState.ApplicationActive:
            action()

    application.applicationStateChanged.connect(on_state)
