"""Offers to replace a server that is running without a window, when the app is opened."""

import time
from contextlib import suppress

from PySide6.QtWidgets import QApplication, QMessageBox

from mcp_host.errors import AlreadyRunning
from mcp_host.system.instance import Instance
from mcp_host.system.quit_signal import ask_to_quit
from tray_desktop.state.labels import APP_NAME

_STOP_SECONDS = 20


def take_over(process_id: int) -> Instance | None:
    """Ask, then stop that server and take its place. Return None if the person declines.

    Raises AlreadyRunning if it does not stop.
    """
    box = QMessageBox(text="Perplexity Tray is already running, without a window.")
    box.setWindowTitle(APP_NAME)
    box.setInformativeText("Stop that one and open the app? Research under way carries on.")
    box.addButton("Leave it running", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(agree := box.addButton("Open the app", QMessageBox.ButtonRole.AcceptRole))
    box.exec()
    if box.clickedButton() is not agree:
        return None
    with suppress(AlreadyRunning):  # it may have ended meanwhile, and its id be another's
        return Instance(has_window=True)
    ask_to_quit(process_id)
    deadline = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < deadline:
        with suppress(AlreadyRunning):
            return Instance(has_window=True)
        QApplication.processEvents()
        time.sleep(0.05)
    return Instance(has_window=True)
