"""Which changes are worth a desktop notification."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QSystemTrayIcon

from mcp_host.alerts.messages import Alert
from mcp_host.formatting.text import run_cost, title_of
from mcp_host.models.health import Subject
from mcp_host.models.run import Outcome
from mcp_host.service import Snapshot
from tray_desktop.state.clients import ClientList
from tray_desktop.state.health_summary import check_of, page_for_remedy
from tray_desktop.state.relay import Relay

if TYPE_CHECKING:
    from tray_desktop.tray.icon import Tray

_ENDINGS = {
    Outcome.ANSWERED: "Research is ready",
    Outcome.INCOMPLETE: "Research ended early",
    Outcome.FAILED: "Research failed",
}


def notifications_for(before: Snapshot, after: Snapshot) -> list[tuple[str, str]]:
    """Each item is a text, and the page that tells more."""
    items = []
    told = {(run.id, run.outcome) for run in before.ended_research}
    for run in after.ended_research:
        if (run.id, run.outcome) in told or run.outcome not in _ENDINGS:
            continue
        # The system keeps notifications, so a private question stays out of them.
        topic = "" if run.private else f": {title_of(run, 80)}"
        items.append((f"{_ENDINGS[run.outcome]} ({run_cost(run)}){topic}", "activity"))
    was, now = check_of(before, Subject.BUDGET), check_of(after, Subject.BUDGET)
    if now and now.code and not (was and was.code == now.code):
        items.append((now.detail, "usage"))
    return items


class AlertNotifications(QObject):
    _alerted = Signal(Alert)

    def __init__(self, relay: Relay, tray: "Tray", clients: ClientList) -> None:
        super().__init__()
        self._tray = tray
        self._alerted.connect(self._show)
        service = relay.service
        if QSystemTrayIcon.isSystemTrayAvailable():  # or else the core notifies by itself
            service.with_core(lambda core: core.notifier.channels.show_with(self._alerted.emit))
        clients.changed.connect(
            lambda: service.with_core(lambda core: core.monitor.check_clients())
        )

    def _show(self, alert: Alert) -> None:
        cause = alert.cause
        if not (cause and cause.name is Subject.BUDGET):  # news.py has told of that at once
            page = page_for_remedy(cause) if cause else "overview"
            self._tray.notify(f"{alert.title}. {alert.desktop_text}", page)
