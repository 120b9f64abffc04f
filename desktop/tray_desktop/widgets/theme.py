"""Colours for light and dark, applied to the palette and the style sheet."""

from importlib.resources import files
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

_COLOURS = {  # light, dark
    "window": ("#f7f7f9", "#1c1d21"),
    "sidebar": ("#eeeff3", "#16171a"),
    "card": ("#ffffff", "#26282d"),
    "field": ("#ffffff", "#1c1d21"),
    "hover": ("#f1f2f5", "#2f3138"),
    "selected": ("#dcdee6", "#383b44"),
    "border": ("#e0e1e7", "#34363d"),
    "outline": ("#c5c7d0", "#4b4e58"),
    "text": ("#1b1c20", "#ececf0"),
    "quiet": ("#5f636e", "#a3a7b3"),
    "disabled": ("#8f939e", "#767a86"),
    "accent": ("#4652d6", "#5664e8"),
    "accent_hover": ("#3a45bd", "#6573f2"),
    "on_accent": ("#ffffff", "#ffffff"),
    "link": ("#3f4bd0", "#a0a9ff"),
    "info": ("#e8ebfc", "#282c4a"),
    "good": ("#def3e6", "#1c3829"),
    "warning": ("#fcf0d2", "#40351a"),
    "danger": ("#c22b31", "#ff9296"),
    "chip": ("#e6e8f0", "#383b46"),  # behind a citation's number
    "doubt": ("#a35c00", "#f0b445"),  # marks what is worth a look
    "match": ("#ffe58a", "#6b5514"),  # behind what a search found
    "series_1": ("#4652d6", "#7c88f5"),
    "series_2": ("#12a594", "#35c4b2"),
    "series_3": ("#e79d13", "#f0b445"),
    "series_4": ("#d6409f", "#e86fb9"),
    "series_5": ("#8b8f9b", "#9599a5"),
    "bad": ("#fde4e4", "#472427"),
}
SERIES = [name for name in _COLOURS if name.startswith("series_")]
_SCHEMES = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
_CHOICE = "appearance"  # a property of the application
_PALETTE = {
    QPalette.ColorRole.Window: "window",
    QPalette.ColorRole.WindowText: "text",
    QPalette.ColorRole.Base: "card",
    QPalette.ColorRole.Text: "text",
    QPalette.ColorRole.Button: "card",
    QPalette.ColorRole.ButtonText: "text",
    QPalette.ColorRole.PlaceholderText: "disabled",
    QPalette.ColorRole.Highlight: "accent",
    QPalette.ColorRole.HighlightedText: "on_accent",
    QPalette.ColorRole.Link: "link",
}


def colour(name: str) -> QColor:
    """Return a colour of the present theme, for widgets that paint themselves."""
    return QColor(colour_code(name, dark=is_dark()))


def colour_code(name: str, *, dark: bool) -> str:
    return _COLOURS[name][dark]


def is_dark() -> bool:
    return QApplication.palette().window().color().lightness() < 128


def follow_system(application: QApplication) -> None:
    """Apply the theme now, and again whenever the system turns light or dark."""
    application.setStyle("Fusion")
    hints = application.styleHints()
    hints.colorSchemeChanged.connect(lambda scheme: _refresh(application, scheme))
    apply(application, dark=hints.colorScheme() is Qt.ColorScheme.Dark)


def choose(appearance: str) -> None:
    """Turn "light" or "dark" for good. Any other value follows the system."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if appearance != (application.property(_CHOICE) or "system"):
        application.setProperty(_CHOICE, appearance)
        hints = application.styleHints()
        # This turns the title bar too, but not every desktop honours it.
        hints.setColorScheme(_SCHEMES.get(appearance, Qt.ColorScheme.Unknown))
        _refresh(application, hints.colorScheme())


def _refresh(application: QApplication, system: Qt.ColorScheme) -> None:
    dark = _SCHEMES.get(application.property(_CHOICE), system) is Qt.ColorScheme.Dark
    if application.palette().window().color().name() != _COLOURS["window"][dark]:
        apply(application, dark=dark)


def apply(application: QApplication, *, dark: bool) -> None:
    colours = {name: pair[dark] for name, pair in _COLOURS.items()}
    palette = QPalette(QColor(colours["card"]), QColor(colours["window"]))
    for role, name in _PALETTE.items():
        palette.setColor(role, QColor(colours[name]))
        if name == "text":
            palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(colours["disabled"]))
    application.setPalette(palette)
    points = application.font().pointSizeF()
    sheet = Template(_style_sheets())
    sizes = {"title_points": round(points * 1.6), "headline_points": round(points * 1.3)}
    icons = str(files("tray_resources") / "icons").replace("\\", "/")
    application.setStyleSheet(sheet.substitute({**colours, **sizes}, icons=icons))


def _style_sheets() -> str:
    """Join every style sheet. window.qss comes first, so that the others can override it."""
    sheets = [file for file in files("tray_resources").iterdir() if file.name.endswith(".qss")]
    sheets.sort(key=lambda file: (file.name != "window.qss", file.name))
    return "\n".join(file.read_text(encoding="utf-8") for file in sheets)
