"""The only crossing between threads: the service's callbacks and futures become signals."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from mcp_host.errors import TrayError, as_tray_error
from mcp_host.service import Service, Snapshot

T = TypeVar("T")
log = logging.getLogger(__name__)


class Relay(QObject):
    changed = Signal(Snapshot)
    _posted = Signal(object)

    def __init__(self, service: Service) -> None:
        super().__init__()
        self.service = service
        self.snapshot = service.snapshot
        self._posted.connect(self._run, Qt.ConnectionType.QueuedConnection)
        service.subscribe(lambda snapshot: self._posted.emit(lambda: self._take(snapshot)))

    def follow(self, show: Callable[[Snapshot], None]) -> None:
        """Call `show` now, and at each change."""
        self.changed.connect(show)
        show(self.snapshot)

    def when_done(
        self,
        future: Future[T],
        on_result: Callable[[T], None],
        on_failure: Callable[[TrayError], None],
    ) -> None:
        """Both callbacks run on the interface thread."""

        def deliver() -> None:
            if future.cancelled():  # the app is quitting
                return
            if (error := future.exception()) is None:
                on_result(future.result())
                return
            if not isinstance(error, TrayError):
                log.error("An action failed unexpectedly.", exc_info=error)
            on_failure(as_tray_error(error))

        future.add_done_callback(lambda _: self._posted.emit(deliver))

    def toggle_server(self) -> None:
        """A failure shows in the health."""
        if self.snapshot.url:
            self.service.stop_server()
        else:
            self.service.start_server()

    def _run(self, posted: Callable[[], None]) -> None:
        posted()

    def _take(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.changed.emit(snapshot)
