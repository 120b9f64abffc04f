"""Our icons: line symbols, and a magnifying glass whose lens shows the health."""

import sys
from functools import cache, lru_cache
from importlib.resources import files

from PySide6.QtCore import QByteArray, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from tray_desktop.widgets import theme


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


@cache
def symbol(name: str, colour_name: str = "quiet") -> QIcon:
    """Return icons/ui/NAME.svg in a colour of the theme. It follows a change of theme."""
    source = files("tray_resources").joinpath("icons", "ui", f"{name}.svg").read_bytes()
    return QIcon(_SymbolEngine(source, colour_name))


class _SymbolEngine(QIconEngine):
    """Draws a symbol at the size and in the theme of the moment."""

    def __init__(self, source: bytes, colour_name: str) -> None:
        super().__init__()
        self._source, self._colour_name = source, colour_name

    def clone(self) -> QIconEngine:
        return _SymbolEngine(self._source, self._colour_name)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        scale = painter.device().devicePixelRatioF()
        painter.drawPixmap(rect, self.scaledPixmap(rect.size(), mode, state, scale))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        return self.scaledPixmap(size, mode, state, 1)

    def scaledPixmap(
        self, size: QSize, mode: QIcon.Mode, state: QIcon.State, scale: float
    ) -> QPixmap:
        colour = theme.colour("disabled" if mode is QIcon.Mode.Disabled else self._colour_name)
        side = round(min(size.width(), size.height()) * scale)
        return QPixmap(_tinted(self._source, colour.name(), side, scale))


@lru_cache(maxsize=256)
def _tinted(source: bytes, colour: str, side: int, scale: float) -> QPixmap:
    pixmap = QPixmap(side, side)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(source.replace(b"currentColor", colour.encode()))).render(painter)
    pixmap.setDevicePixelRatio(scale)
    return pixmap
