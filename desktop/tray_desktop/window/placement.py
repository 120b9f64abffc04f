"""Keeps the window within its screen."""

from PySide6.QtCore import QMargins, QSize
from PySide6.QtWidgets import QWidget

USUAL_SIZE = QSize(1040, 720)
SMALLEST_SIZE = QSize(780, 520)
_FRAME = QMargins(4, 36, 4, 4)  # the real one is unknown until the window is shown


def fit_to_screen(window: QWidget) -> None:
    """Shrink and move the window until all of it is in view. A small screen lowers its minimum."""
    room = window.screen().availableGeometry().marginsRemoved(_FRAME)
    window.setMinimumSize(SMALLEST_SIZE.boundedTo(room.size()))
    if window.isMaximized() or window.isFullScreen():
        return
    place = window.geometry()
    if window.width() > room.width() or window.height() > room.height():
        place.setSize(place.size().boundedTo(room.size()))
        place.moveCenter(room.center())
        window.setGeometry(place)
