"""Our icons: a magnifying glass whose lens changes shape and colour with the health."""

import sys
from functools import cache
from importlib.resources import files

from PySide6.QtCore import QByteArray, QRectF, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer


def _drawn(name: str, sizes: tuple[int, ...], element: str = "") -> QIcon:
    source = files("tray_resources").joinpath("icons", f"{name}.svg").read_bytes()
    drawing = QSvgRenderer(QByteArray(source))
    icon = QIcon()
    for size in sizes:
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            if element:
                drawing.render(painter, element, QRectF(0, 0, size, size))
            else:
                drawing.render(painter)
        icon.addPixmap(pixmap)
    return icon


@cache
def app_icon() -> QIcon:
    return _drawn("app", (16, 28, 32, 56, 64, 128, 256))


@cache
def tray_icon(name: str) -> QIcon:
    icon = _drawn(name, (16, 22, 24, 32, 44, 48, 64))
    icon.setIsMask(sys.platform == "darwin")  # the menu bar recolours it, so only its shape differs
    return icon


@cache
def badge(name: str) -> QIcon:
    """Return the icon's lens alone, for use beside text."""
    return _drawn(name, (18, 36, 40, 80), "lens")
