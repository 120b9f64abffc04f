"""The main window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QHideEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from tray_desktop.pages.about import AboutPage
from tray_desktop.pages.activity.page import ActivityPage
from tray_desktop.pages.clients import ClientsPage
from tray_desktop.pages.overview import OverviewPage
from tray_desktop.pages.settings.alerts import AlertsPage
from tray_desktop.pages.settings.budgets import BudgetsPage
from tray_desktop.pages.settings.general import GeneralPage
from tray_desktop.pages.settings.key import KeyPage
from tray_desktop.pages.settings.network import NetworkPage
from tray_desktop.pages.settings.privacy import PrivacyPage
from tray_desktop.pages.settings.tools import ToolsPage
from tray_desktop.pages.usage import UsagePage
from tray_desktop.state.clients import ClientList
from tray_desktop.state.labels import APP_NAME
from tray_desktop.state.relay import Relay
from tray_desktop.state.window_state import WELCOME, WindowState
from tray_desktop.welcome.flow import Welcome
from tray_desktop.widgets.basics import Button, Text, column, group, row
from tray_desktop.widgets.page import Page
from tray_desktop.widgets.quit_dialog import confirm_quit
from tray_desktop.window.sidebar import MAIN_PAGES, Sidebar


class Window(QWidget):
    """Holds the sidebar and the pages, each of which is built when it is first shown."""

    closed = Signal()
    switch_requested = Signal()  # into the demo, or out of it

    def __init__(self, relay: Relay, clients: ClientList, window_state: WindowState) -> None:
        super().__init__()
        self._relay, self._clients, self._window_state = relay, clients, window_state
        self._builders: dict[str, Callable[[], Page]] = {
            "overview": lambda: OverviewPage(relay, clients),
            "activity": lambda: ActivityPage(relay),
            "usage": lambda: UsagePage(relay),
            "alerts": lambda: AlertsPage(relay),
            "clients": lambda: ClientsPage(relay, clients),
            "general": lambda: GeneralPage(relay),
            "key": lambda: KeyPage(relay),
            "network": lambda: NetworkPage(relay),
            "tools": lambda: ToolsPage(relay),
            "budgets": lambda: BudgetsPage(relay),
            "privacy": lambda: PrivacyPage(relay),
            "about": lambda: AboutPage(relay),
        }
        self._pages: dict[str, Page] = {}
        self.welcome: Welcome | None = None
        self._stack = QStackedWidget()
        self._sidebar = Sidebar()
        self._sidebar.page_selected.connect(
            lambda name: self._stack.setCurrentWidget(self.page(name))
        )
        self._screens = QStackedWidget()
        self._screens.addWidget(group(row(self._sidebar, self._stack, spacing=0)))
        demo = relay.service.sources.demo
        banners = [self._demo_banner()] if demo else []
        self.setLayout(column(*banners, self._screens, spacing=0))
        self.setWindowTitle(f"{APP_NAME} (demo)" if demo else APP_NAME)
        self.setMinimumSize(780, 520)
        if not self.restoreGeometry(window_state.geometry):
            self.resize(940, 700)
        self._add_shortcuts()

    @property
    def activity(self) -> ActivityPage:
        page = self.page("activity")
        assert isinstance(page, ActivityPage)
        return page

    def page(self, name: str) -> Page:
        if name not in self._pages:
            self._pages[name] = page = self._builders[name]()
            page.page_requested.connect(self.present)
            self._stack.addWidget(page)
        return self._pages[name]

    def present(self, page: str = "") -> None:
        """Show and raise the window at that page, or with no page at the one last shown."""
        if page == WELCOME:
            self._begin_welcome()
        elif page or not (self._pages or self.welcome):
            self._screens.setCurrentIndex(0)
            self._sidebar.select(page or "overview")
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        if page:
            (self.welcome if self.welcome and page == WELCOME else self.page(page)).setFocus()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self._window_state.geometry = self.saveGeometry()

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        self.closed.emit()

    def _begin_welcome(self) -> None:
        if self.welcome is None:
            self.welcome = Welcome(self._relay, self._clients)
            self.welcome.finished.connect(self._end_welcome)
            self.welcome.demo_requested.connect(self.switch_requested)
            self._screens.addWidget(self.welcome)
        self._screens.setCurrentWidget(self.welcome)

    def _end_welcome(self) -> None:
        self._window_state.set(WELCOME)
        self.present("overview")
        if self.welcome:
            self.welcome.deleteLater()
            self.welcome = None

    def _demo_banner(self) -> QFrame:
        banner = QFrame()
        banner.setObjectName("banner")
        words = Text("Demo: answers are simulated. Nothing is sent or billed.")
        layout = row(words, Button("Leave the demo", self.switch_requested.emit, "link"))
        layout.setContentsMargins(16, 7, 16, 7)
        banner.setLayout(layout)
        return banner

    def _add_shortcuts(self) -> None:
        def find() -> None:
            self.present("activity")
            self.activity.search.setFocus()

        actions: dict[str, Callable[[], object]] = {  # on macOS, Qt reads Ctrl as Command
            "Ctrl+W": self.close,
            "Ctrl+Q": partial(confirm_quit, self._relay),
            "Ctrl+F": find,
            "Ctrl+N": partial(self.present, "activity"),
            "Ctrl+,": partial(self.present, "general"),
            **{f"Ctrl+{n}": partial(self.present, name) for n, name in enumerate(MAIN_PAGES, 1)},
        }
        for keys, action in actions.items():
            QShortcut(QKeySequence(keys), self, action)
