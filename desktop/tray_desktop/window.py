"""The frame around the pages."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from mcp_host import __version__
from tray_desktop import icons
from tray_desktop.client_list import ClientList
from tray_desktop.pages.alerts import AlertsPage
from tray_desktop.pages.clients import ClientsPage
from tray_desktop.pages.history import HistoryPage
from tray_desktop.pages.key import KeyPage
from tray_desktop.pages.network import NetworkPage
from tray_desktop.pages.privacy import PrivacyPage
from tray_desktop.pages.status import StatusPage
from tray_desktop.pages.usage import UsagePage
from tray_desktop.quitting import confirm_quit
from tray_desktop.relay import Relay
from tray_desktop.summary import APP_NAME
from tray_desktop.widgets.basics import Button, Picture, Text, column, row
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page

_TITLES = {
    "status": "Status",
    "history": "History",
    "usage": "Usage",
    "clients": "Clients",
    "key": "API key",
    "network": "Network",
    "privacy": "Privacy",
    "alerts": "Alerts",
}


class Window(QWidget):
    def __init__(self, relay: Relay, clients: ClientList) -> None:
        super().__init__()
        self._builders: dict[str, Callable[[], Page]] = {
            "status": lambda: StatusPage(relay),
            "history": lambda: HistoryPage(relay),
            "usage": lambda: UsagePage(relay),
            "privacy": lambda: PrivacyPage(relay),
            "alerts": lambda: AlertsPage(relay),
            "key": lambda: KeyPage(relay),
            "clients": lambda: ClientsPage(relay, clients),
            "network": lambda: NetworkPage(relay),
        }
        self._quit = lambda: confirm_quit(relay)
        self._pages: dict[str, Page] = {}
        self._stack = QStackedWidget()
        self._navigation = QListWidget()
        self._navigation.setObjectName("navigation")
        self._navigation.setAccessibleName("Pages")
        self._navigation.ensurePolished()  # or the rows are measured without their padding
        self._navigation.addItems(list(_TITLES.values()))
        self._navigation.currentRowChanged.connect(self._turn_to)

        demo = relay.service.sources.demo
        banner = Notice()
        banner.setObjectName("banner")
        if demo:
            banner.say(Tone.WARNING, "Demo: answers are simulated. Nothing is sent or billed.")
        frame = row(self._sidebar(), column(banner, self._stack, spacing=0), spacing=0)
        frame.setStretch(1, 1)
        self.setLayout(frame)
        self.setWindowTitle(f"{APP_NAME} (demo)" if demo else APP_NAME)
        self.setMinimumSize(760, 480)
        self.resize(920, 680)

        QShortcut(QKeySequence("Ctrl+W"), self, self.close)
        QShortcut(QKeySequence("Ctrl+Q"), self, self._quit)
        for number, name in enumerate(_TITLES, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self, lambda n=name: self.present(n))
        self._navigation.setCurrentRow(0)

    def page(self, name: str) -> Page:
        if name not in self._pages:
            self._pages[name] = page = self._builders[name]()
            page.page_requested.connect(self.present)
            self._stack.addWidget(page)
        return self._pages[name]

    def present(self, page: str = "") -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        if page:
            self._navigation.setCurrentRow(list(_TITLES).index(page))
            self.page(page).setFocus()

    def _turn_to(self, index: int) -> None:
        self._stack.setCurrentWidget(self.page(list(_TITLES)[index]))

    def _sidebar(self) -> QFrame:
        sidebar = QFrame()
        sidebar.setObjectName("sidebar")
        sidebar.setFixedWidth(self.fontMetrics().horizontalAdvance(APP_NAME) + 96)
        layout = QVBoxLayout(sidebar)
        layout.setContentsMargins(12, 18, 12, 14)
        layout.setSpacing(12)
        layout.addLayout(row(Picture(28, icons.app_icon()), Text(APP_NAME, "strong"), spacing=8))
        layout.addWidget(self._navigation)
        layout.addWidget(Button("Quit", self._quit))
        layout.addWidget(Text(f"Version {__version__}. Not made by Perplexity.", "quiet"))
        return sidebar
