"""The clients' states and the actions on them, shared by the tray menu and the Clients page."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from mcp_host.clients import connections
from mcp_host.clients.catalog import ClientApp
from mcp_host.clients.changes import Change, Outcome
from mcp_host.clients.disconnect import disconnect, restore_backup
from mcp_host.clients.discovery import PROJECT_CLIENT, project_client
from mcp_host.clients.key_import import KeyImport, import_key_and_connect
from mcp_host.clients.plan import Plan
from mcp_host.clients.status import ClientStatus, all_statuses
from mcp_host.errors import TrayError
from tray_desktop.state.relay import Relay

if TYPE_CHECKING:
    from mcp_host.app.core import Core


@dataclass(frozen=True)
class Preview:
    text: str


class ClientList(QObject):
    changed = Signal()

    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._readings = 0
        self._shown_reading = 0
        self.statuses: dict[str, ClientStatus] = {}
        # The outcome of the last action on each client, wherever it was asked for.
        self.outcomes: dict[str, Outcome | Preview] = {}
        self.refresh()

    def refresh(self) -> None:
        self._readings = reading = self._readings + 1

        def take(statuses: list[ClientStatus]) -> None:
            if reading > self._shown_reading:  # a slow reading must not undo a later one
                self._shown_reading = reading
                self.statuses = {status.client.id: status for status in statuses}
                self.changed.emit()

        future = self._relay.service.in_background(all_statuses)
        self._relay.when_done(future, take, lambda _: None)

    def connect_client(
        self,
        client: ClientApp,
        *,
        replace: bool = False,
        http: bool | None = None,
        file: Path | None = None,
    ) -> Future[Change]:
        return self._act(
            client.id, lambda: connections.connect(client, replace=replace, http=http, file=file)
        )

    def connect_project(self, folder: Path) -> Future[Change]:
        return self._act(PROJECT_CLIENT, lambda: connections.connect(project_client(folder)))

    def disconnect_client(self, client: ClientApp) -> Future[Change]:
        return self._act(client.id, lambda: disconnect(client))

    def restore_backup(self, client: ClientApp) -> Future[Change]:
        return self._act(client.id, lambda: restore_backup(client))

    def move_key(self, client: ClientApp) -> Future[Change]:
        async def store(key: str, core: "Core") -> KeyImport:
            from mcp_host.app.key_import import import_key  # on the core's thread

            stored = await import_key(core, key)
            core.recheck()
            return stored

        def save_key(key: str) -> KeyImport:
            return self._relay.service.with_core(partial(store, key)).result()

        return self._act(client.id, lambda: import_key_and_connect(Plan.make(client), save_key))

    def preview(self, client: ClientApp) -> None:
        future = self._relay.service.in_background(
            lambda: Preview(Plan.make(client, replace=True).preview())
        )
        self._relay.when_done(future, self._recorder(client.id), self._recorder(client.id))

    def connect_all(self) -> Future[dict[str, Outcome]]:
        return self._act_on_several(connections.connect_all)

    def rotate_token(self) -> Future[dict[str, Outcome]]:
        return self._act_on_several(connections.rotate_token)

    def _act(self, client_id: str, action: Callable[[], Change]) -> Future[Change]:
        future = self._relay.service.in_background(action)
        self._relay.when_done(future, self._recorder(client_id), self._recorder(client_id))
        return future

    def _recorder(self, client_id: str) -> Callable[[Change | Preview | TrayError], None]:
        def record(outcome: Outcome | Preview) -> None:
            self.outcomes[client_id] = outcome
            self.refresh()

        return record

    def _act_on_several(
        self, action: Callable[[], dict[str, Outcome]]
    ) -> Future[dict[str, Outcome]]:
        """A failure of the whole action is the caller's to show."""

        def record(outcomes: dict[str, Outcome]) -> None:
            self.outcomes.update(outcomes)
            self.refresh()

        future = self._relay.service.in_background(action)
        self._relay.when_done(future, record, lambda _: self.refresh())
        return future
