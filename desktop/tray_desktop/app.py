"""Start-up, second launches and quitting."""

import logging
import os
import signal
import socket
import sys

from PySide6.QtCore import (
    QFileSystemWatcher,
    QMessageLogContext,
    QObject,
    QSocketNotifier,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from mcp_host.config.sources import SettingsSources
from mcp_host.health.status import Status
from mcp_host.instance import Instance, show_request_file
from mcp_host.logs import start_logging
from mcp_host.service import Service, Snapshot
from tray_desktop import icons, theme
from tray_desktop.client_list import ClientList
from tray_desktop.health_link import HealthLink
from tray_desktop.relay import Relay
from tray_desktop.summary import APP_NAME, page_for_remedy
from tray_desktop.tray import Tray
from tray_desktop.window import Window

log = logging.getLogger(__name__)


class Desktop(QObject):
    """The tray icon and the window, around a service that has yet to be started."""

    def __init__(self, service: Service, *, quietly: bool = False) -> None:
        super().__init__()
        self.relay = Relay(service)
        self._clients = ClientList(self.relay)
        self._window: Window | None = None
        self._quietly = quietly
        self.tray = Tray(self.relay, self._clients)
        self.tray.open_requested.connect(self.open_window)
        self.tray.show()
        self._health_link = HealthLink(self.relay, self.tray, self._clients)
        self.relay.changed.connect(self._greet)

        if show_request_file().exists():  # a second launch came while we were starting
            self.open_window()
        show_request_file().touch()
        self._second_launches = QFileSystemWatcher([str(show_request_file())], self)
        self._second_launches.fileChanged.connect(lambda: self.open_window())
        if service.sources.demo or not QSystemTrayIcon.isSystemTrayAvailable():
            self.open_window()

    @property
    def window(self) -> Window:
        if self._window is None:
            self._window = Window(self.relay, self._clients)
        return self._window

    def open_window(self, page: str = "") -> None:
        self.window.present(page)

    def _greet(self, snapshot: Snapshot) -> None:
        """Once the health is known: ask for what is missing, or else stay out of the way."""
        if snapshot.health is None:
            return
        self.relay.changed.disconnect(self._greet)
        if snapshot.health.status is Status.BROKEN:
            self.open_window(page_for_remedy(snapshot.health.cause))
        elif not self._quietly and self._window is None:
            self.tray.notify("It is running. Click its icon to open it.")


def run_app(instance: Instance, *, demo: bool, quietly: bool) -> int:
    sources = SettingsSources(demo=demo)
    start_logging(sources.log_file, to_stderr=True)
    qInstallMessageHandler(_on_qt_message)
    sys.excepthook = lambda *fault: log.error("The window met a fault.", exc_info=fault)
    application = QApplication(["perplexity-tray"])
    application.setApplicationDisplayName(APP_NAME)
    application.setWindowIcon(icons.app_icon())
    application.setQuitOnLastWindowClosed(False)
    theme.follow_system(application)
    service = Service(sources, instance)
    desktop = Desktop(service, quietly=quietly)
    service.start()
    try:
        return _run_until_quit(application)
    finally:
        desktop.tray.hide()
        service.close()


def _run_until_quit(application: QApplication) -> int:
    # Python runs a signal's handler only once Qt hands back control; this socket makes it do so.
    alarm, bell = socket.socketpair()
    with alarm, bell:
        bell.setblocking(False)
        signal.set_wakeup_fd(bell.fileno())
        notifier = QSocketNotifier(alarm.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: alarm.recv(64))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: application.quit())
        try:
            return application.exec()
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)


def _on_qt_message(kind: QtMsgType, _: QMessageLogContext, message: str) -> None:
    if kind is not QtMsgType.QtFatalMsg:
        log.info("Qt: %s", message)
        return
    print(
        f"The window could not be opened: {message.splitlines()[0]}\n"
        "Check that a desktop is running, or use `perplexity-tray serve`, which needs none.",
        file=sys.stderr,
        flush=True,
    )
    os._exit(1)  # returning would let Qt abort
