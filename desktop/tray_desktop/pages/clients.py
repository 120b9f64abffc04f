"""Connects and disconnects each AI client."""

import json

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from mcp_host.clients.catalog import CLIENTS, SERVER_NAME, ClientApp
from mcp_host.clients.connections import Change, State
from mcp_host.clients.entry import bridge_entry
from mcp_host.errors import EntryConflict, TrayError
from mcp_host.service import Snapshot
from tray_desktop import icons
from tray_desktop.client_list import ClientList
from tray_desktop.relay import Relay
from tray_desktop.widgets.basics import (
    Button,
    Card,
    CopyButton,
    Picture,
    Text,
    column,
    restyle,
    row,
)
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page

_LOOKS = {  # badge, words, button
    State.CONFIGURED: ("working", "Connected", "Disconnect"),
    State.NOT_CONNECTED: ("idle", "Not connected", "Connect"),
    State.NOT_INSTALLED: ("idle", "Not found on this computer", "Connect"),
    State.OTHER_SERVER: ("degraded", "", "Connect"),
    State.NEEDS_REPAIR: ("degraded", "", "Repair"),
    State.UNREADABLE: ("broken", "", "Connect"),
}


class _ClientRow(QWidget):
    def __init__(self, client: ClientApp, clients: ClientList) -> None:
        super().__init__()
        self._client = client
        self._clients = clients
        self._state = State.NOT_CONNECTED
        self._badge = Picture(18, icons.badge("checking"))
        self._detail = Text("Looking…", "quiet")
        self._button = Button("Connect", self._toggle)
        self._button.setMinimumWidth(self.fontMetrics().horizontalAdvance("Disconnect") + 34)
        self._notice = Notice()
        summary = row(self._badge, column(Text(client.name, "strong"), self._detail), self._button)
        self.setLayout(column(summary, self._notice, spacing=10))
        clients.changed.connect(self._show)

    def _toggle(self) -> None:
        if self._state is State.CONFIGURED:
            self._clients.disconnect_client(self._client)
        else:
            self._clients.connect_client(self._client)

    def _show(self) -> None:
        status = self._clients.statuses[self._client.id]
        self._state = status.state
        badge, words, action = _LOOKS[status.state]
        self._badge.show_icon(icons.badge(badge))
        self._detail.setText(status.detail or words)
        self._button.setText(action)
        self._button.setAccessibleName(f"{action} {self._client.name}")
        inviting = status.state in (State.NOT_CONNECTED, State.NEEDS_REPAIR)
        restyle(self._button, "role", "primary" if inviting else "")
        self._show_outcome(self._clients.outcomes.get(self._client.id), status.detail)

    def _show_outcome(self, outcome: Change | TrayError | None, already_shown: str) -> None:
        if isinstance(outcome, EntryConflict):
            self._notice.say(
                Tone.WARNING,
                "Replace that server with this app? The file is backed up first.",
                ("Replace", lambda: self._clients.connect_client(self._client, replace=True)),
            )
        elif isinstance(outcome, Change):
            self._notice.say(Tone.GOOD, outcome.message)
        elif outcome and str(outcome) != already_shown:
            self._notice.say(Tone.BAD, str(outcome))
        else:
            self._notice.hide()


class ClientsPage(Page):
    def __init__(self, relay: Relay, clients: ClientList) -> None:
        super().__init__()
        self._clients = clients
        self._copy_url = CopyButton("Copy URL", lambda: relay.snapshot.url or "")
        self._copy_token = CopyButton("Copy token", lambda: relay.snapshot.token)
        self._http = Text(role="quiet")
        self.lay_out(
            "Clients",
            "Connect adds one entry to the client's settings, after making a backup.",
            Card(*(_ClientRow(client, clients) for client in CLIENTS.values()), ruled=True),
            Text("Any other client", "section"),
            Card(
                row(
                    column(
                        Text("As a command", "strong"),
                        Text("Paste this into the client's MCP settings.", "quiet"),
                    ),
                    CopyButton("Copy settings", _snippet),
                ),
                row(
                    column(Text("Over HTTP", "strong"), self._http),
                    self._copy_url,
                    self._copy_token,
                ),
                ruled=True,
            ),
        )
        relay.follow(self._show)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._clients.refresh()

    def _show(self, snapshot: Snapshot) -> None:
        how = f"{snapshot.url}, with the token as a Bearer header."
        self._http.setText(how if snapshot.url else "The server is not running.")
        self._copy_url.setEnabled(snapshot.url is not None)
        self._copy_token.setEnabled(bool(snapshot.token))


def _snippet() -> str:
    return json.dumps({"mcpServers": {SERVER_NAME: bridge_entry(None)}}, indent=2)
