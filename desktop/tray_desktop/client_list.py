"""The clients' states, shared by the tray menu and the Clients page."""

from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import QObject, Signal

from mcp_host.clients import connections
from mcp_host.clients.catalog import ClientApp
from mcp_host.clients.connections import Change, ClientStatus
from mcp_host.errors import TrayError
from tray_desktop.relay import Relay


class ClientList(QObject):
    changed = Signal()

    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self.statuses: dict[str, ClientStatus] = {}
        # The outcome of the last action on each client, wherever it was asked for.
        self.outcomes: dict[str, Change | TrayError] = {}
        self.refresh()

    def refresh(self) -> None:
        def take(statuses: list[ClientStatus]) -> None:
            self.statuses = {status.client.id: status for status in statuses}
            self.changed.emit()

        reading = self._relay.service.in_background(connections.all_statuses)
        self._relay.when_done(reading, take, lambda _: None)

    def connect_client(self, client: ClientApp, *, replace: bool = False) -> Future[Change]:
        return self._act(client, lambda: connections.connect(client, replace=replace))

    def disconnect_client(self, client: ClientApp) -> Future[Change]:
        return self._act(client, lambda: connections.disconnect(client))

    def _act(self, client: ClientApp, action: Callable[[], Change]) -> Future[Change]:
        def record(outcome: Change | TrayError) -> None:
            self.outcomes[client.id] = outcome
            self.refresh()

        future = self._relay.service.in_background(action)
        self._relay.when_done(future, record, record)
        return future
