"""The health, and each check behind it."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QSystemTrayIcon, QWidget

from mcp_host.health.status import Check, Subject
from mcp_host.service import Snapshot
from tray_desktop import icons
from tray_desktop.client_list import ClientList
from tray_desktop.relay import Relay
from tray_desktop.summary import icon_for, page_for_remedy, summarise
from tray_desktop.widgets.basics import Button, Card, Picture, Text, column, row
from tray_desktop.widgets.glance import Glance
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page

_NAMES = {
    Subject.SETTINGS: "Settings",
    Subject.KEY: "API key",
    Subject.API: "Perplexity",
    Subject.SERVER: "Local server",
    Subject.HISTORY: "History",
    Subject.BUDGET: "Budget",
}
_REMEDY_BUTTONS = {"key": "Go to API key", "network": "Go to Network", "usage": "Go to Usage"}


class _CheckRow(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._badge = Picture(18)
        self._detail = Text(role="quiet")
        self._remedy = Text()
        layout = row(self._badge, column(Text(name, "strong"), self._detail, self._remedy))
        layout.setAlignment(self._badge, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)

    def show_check(self, check: Check | None, *, checking: bool) -> None:
        waiting = "Checking…" if checking else "Not checked until the problem above is solved."
        unknown = "checking" if checking else "idle"
        self._badge.show_icon(icons.badge(icon_for(check) if check else unknown))
        self._detail.setText(check.detail if check else waiting)
        self._remedy.show_text(check.remedy.replace("`", "") if check else "")


class StatusPage(Page):
    def __init__(self, relay: Relay, clients: ClientList) -> None:
        super().__init__()
        glance = Glance(relay, clients)
        glance.page_requested.connect(self.page_requested)
        self._badge = Picture(40)
        self._headline = Text(role="headline")
        self._detail = Text(role="quiet")
        self._remedy_page = ""
        self._remedy = Button("", lambda: self.page_requested.emit(self._remedy_page), "primary")
        self._check = Button("", relay.service.check_health)
        self._toggle = Button("", relay.toggle_server)
        self._rows = {subject: _CheckRow(name) for subject, name in _NAMES.items()}
        self._checked_at = Text(role="quiet")
        folder = QUrl.fromLocalFile(relay.service.sources.folder)
        open_folder = Button(
            "Open settings and log", lambda: QDesktopServices.openUrl(folder), "link"
        )
        no_tray = Notice()
        if not QSystemTrayIcon.isSystemTrayAvailable():
            no_tray.say(
                Tone.INFO,
                "This desktop has no system tray. Closing the window leaves the server running; "
                "open the app again to get the window back.",
            )
        self.lay_out(
            "Overview",
            "",
            Card(
                row(self._badge, column(self._headline, self._detail), spacing=14),
                row(self._remedy, self._check, self._toggle, None),
            ),
            glance,
            Card(*self._rows.values(), ruled=True),
            row(self._checked_at, open_folder),
            no_tray,
        )
        relay.follow(self._show)

    def _show(self, snapshot: Snapshot) -> None:
        summary = summarise(snapshot)
        self._badge.show_icon(icons.badge(summary.icon))
        self._headline.setText(summary.headline)
        self._detail.setText(summary.detail)
        self._remedy_page = page_for_remedy(summary.cause) if summary.cause else ""
        self._remedy.setText(_REMEDY_BUTTONS.get(self._remedy_page, ""))
        self._remedy.setVisible(self._remedy_page in _REMEDY_BUTTONS)
        self._check.setText("Checking…" if snapshot.checking else "Check health now")
        self._toggle.setText("Stop server" if snapshot.url else "Start server")
        checks = {check.name: check for check in snapshot.health.checks} if snapshot.health else {}
        for subject, check_row in self._rows.items():
            check_row.show_check(checks.get(subject), checking=snapshot.checking)
        latest = max((check.checked_at for check in checks.values()), default=None)
        self._checked_at.setText(f"Checked at {latest:%H:%M}. Checks are free." if latest else "")
