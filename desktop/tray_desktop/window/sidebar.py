"""The main window's sidebar."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from tray_desktop.state.labels import APP_NAME
from tray_desktop.widgets import icons
from tray_desktop.widgets.basics import Picture, Text, column, row

MAIN_PAGES = {
    "overview": "Overview",
    "activity": "Activity",
    "usage": "Usage",
    "clients": "Clients",
}
SETTINGS_PAGES = {
    "general": "General",
    "key": "API key",
    "network": "Network",
    "tools": "Tools",
    "budgets": "Budgets",
    "privacy": "Privacy",
    "alerts": "Alerts",
    "about": "Logs and About",
}
PAGE_TITLES = MAIN_PAGES | SETTINGS_PAGES


class Sidebar(QFrame):
    """Lists the pages, and emits the name of the one that is selected."""

    page_selected = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(APP_NAME) + 92)
        self._list = QListWidget(self)
        self._list.setObjectName("navigation")
        self._list.setAccessibleName("Pages")
        self._list.ensurePolished()  # or the rows are measured without their padding
        self._list.addItems([*MAIN_PAGES.values(), "Settings", *SETTINGS_PAGES.values()])
        self._names = [*MAIN_PAGES, "", *SETTINGS_PAGES]
        heading: QListWidgetItem = self._list.item(len(MAIN_PAGES))
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        heading.setSizeHint(QSize(0, self.fontMetrics().height() + 30))
        small = self.font()
        small.setPointSizeF(small.pointSizeF() * 0.85)
        small.setCapitalization(QFont.Capitalization.AllUppercase)
        small.setBold(True)
        heading.setFont(small)
        self._list.currentRowChanged.connect(
            lambda index: self.page_selected.emit(self._names[index])
        )
        name = row(Picture(28, icons.app_icon()), Text(APP_NAME, "strong"), spacing=8)
        layout = column(name, self._list, spacing=12)
        layout.setContentsMargins(12, 18, 12, 8)
        self.setLayout(layout)

    def select(self, page: str) -> None:
        self._list.setCurrentRow(self._names.index(page))
