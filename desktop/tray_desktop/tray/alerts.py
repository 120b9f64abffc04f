"""Shows the core's alerts as the tray's notifications, and tells it when a client is edited."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QSystemTrayIcon

from mcp_host.alerts.messages import Alert
from mcp_host.models.health import Subject
from tray_desktop.state.clients import ClientList
from tray_desktop.state.health_summary import page_for_remedy
from tray_desktop.state.relay import Relay
from tray_desktop.tray.icon import Tray


class HealthLink(QObject):
    _alerted = Signal(Alert)

    def __init__(self, relay: Relay, tray: Tray, clients: ClientList) -> None:
        super().__init__()
        self._tray = tray
        self._alerted.connect(self._show)
        service = relay.service
        if QSystemTrayIcon.isSystemTrayAvailable():  # or else the core notifies by itself
            service.with_core(lambda core: core.notifier.channels.show_with(self._alerted.emit))
        clients.changed.connect(
            lambda: service.with_core(lambda core: core.monitor.look_at_clients())
        )

    def _show(self, alert: Alert) -> None:
        cause = alert.cause
        if not (cause and cause.name is Subject.BUDGET):  # news.py has told of that at once
            page = page_for_remedy(cause) if cause else "overview"
            self._tray.notify(f"{alert.title}. {alert.desktop_text}", page)
