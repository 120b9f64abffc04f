"""The one object that front ends call. It owns the thread on which the core and server run."""

import asyncio
import gc
import logging
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from mcp_host.config.credentials import Origin, Secret
from mcp_host.config.sources import Configuration, SettingsSources
from mcp_host.errors import TrayError
from mcp_host.models.health import Health
from mcp_host.models.modes import mode_info
from mcp_host.models.run import Run
from mcp_host.models.spend import Totals
from mcp_host.system.instance import Instance

if TYPE_CHECKING:
    from mcp_host.app.core import Core
    from mcp_host.app.settings_writer import SavedKey

T = TypeVar("T")
log = logging.getLogger(__name__)

_CLOSE_SECONDS = 15
# With Python's own 700, what a call holds is scanned several times before it ends.
_OBJECTS_BETWEEN_COLLECTIONS = 5000


@dataclass(frozen=True)
class Snapshot:
    """All that a front end shows, at one moment."""

    configuration: Configuration = field(default_factory=Configuration)
    health: Health | None = None
    checking: bool = True
    key_origin: Origin | None = None
    url: str | None = None
    stopped: bool = False
    token: str = field(default="", repr=False)
    today: Totals = field(default_factory=Totals)
    # Reason and research runs, each with what it is doing now.
    running: tuple[tuple[Run, str], ...] = ()
    calls_under_way: int = 0
    ended_research: tuple[Run, ...] = ()  # the latest few
    last_finished: Run | None = None


class Service:
    """Any thread may call any method. None but `close` waits: each returns a future."""

    def __init__(self, sources: SettingsSources, instance: Instance) -> None:
        self.sources = sources
        self.snapshot = Snapshot()
        self._instance = instance
        self._subscribers: list[Callable[[Snapshot], None]] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="core", daemon=True)
        self._quit = asyncio.Event()
        self._opened: Future[None] = Future()

    def subscribe(self, subscriber: Callable[[Snapshot], None]) -> None:
        """The subscriber is called on the core's thread."""
        self._subscribers.append(subscriber)

    def start(self) -> Future[None]:
        """The future fails if the server cannot listen; the service runs on, and shows why."""
        self._thread.start()
        return self.start_server()

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._quit.set)
            self._thread.join(_CLOSE_SECONDS)

    def start_server(self) -> Future[None]:
        return self._submit(lambda: self._hosting.start())

    def stop_server(self) -> Future[None]:
        return self._submit(lambda: self._hosting.stop())

    def check_health(self) -> Future[Health]:
        """Also picks up a settings file or a keyring that was changed from outside."""

        async def check() -> Health:
            await self._reload()
            return await self._core.monitor.settled()

        return self._submit(check)

    def save_key(self, pasted: str, *, this_run_only: bool = False) -> "Future[SavedKey]":
        async def save() -> "SavedKey":
            saved = await self._core.settings_writer.save_key(pasted, this_run_only=this_run_only)
            self._core.recheck()
            return saved

        return self._submit(save)

    def remove_key(self) -> Future[None]:
        async def remove() -> None:
            await self._core.settings_writer.remove_key()
            self._core.monitor.check_soon()

        return self._submit(remove)

    def save_settings(
        self,
        changes: Mapping[str, object],
        secrets: Mapping[Secret, str] | None = None,
        *,
        this_run_only: bool = False,
    ) -> Future[Health]:
        """Store and apply the changes, and give the health that they lead to."""

        async def save() -> Health:
            await self._core.settings_writer.save_settings(
                changes, secrets or {}, this_run_only=this_run_only
            )
            await self._reload()
            return await self._core.monitor.settled()

        return self._submit(save)

    def with_core(self, action: Callable[["Core"], Coroutine[Any, Any, T]]) -> Future[T]:
        """For history, usage and runs, where the window calls what the command line calls."""
        return self._submit(lambda: action(self._core))

    def in_background(self, blocking_call: Callable[[], T]) -> Future[T]:
        return self._submit(lambda: asyncio.to_thread(blocking_call))

    def _submit(self, action: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        async def once_open() -> T:
            await asyncio.shield(asyncio.wrap_future(self._opened))
            return await action()

        if self._loop.is_closed():  # a front end's timer may outlive the service
            too_late: Future[T] = Future()
            too_late.cancel()
            return too_late
        return asyncio.run_coroutine_threadsafe(once_open(), self._loop)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._live())

    async def _live(self) -> None:
        try:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            # Imported on this thread, so that the tray icon need not wait for them.
            from mcp_host.app.core import Core
            from mcp_host.app.supervisor import supervised
            from mcp_host.server.hosting import Hosting

            gc.freeze()  # modules stay for good, and scanning them would stall every thread
            self._core = Core(self.sources, self._publish)
            self._hosting = Hosting(self._core, self._instance, self._reload)
            async with self._core, supervised(self._core):
                self._core.start_housekeeping()
                self._core.monitor.check_soon()
                self._opened.set_result(None)
                await self._quit.wait()
                self._subscribers.clear()
                await self._core.registry.close()  # first, so that callers learn their runs' fate
                await self._hosting.stop()
        except Exception as error:
            log.exception("The core failed.")
            if not self._opened.done():
                self._opened.set_exception(error)
                await self._quit.wait()  # stay, to give every caller that failure

    async def _reload(self) -> None:
        await self._core.reload()
        if self._hosting.wanted:
            with suppress(TrayError):  # the health shows it
                await self._hosting.start()

    def _publish(self) -> None:
        core, hosting = self._core, self._hosting
        self.snapshot = Snapshot(
            configuration=core.engine.configuration,
            health=core.monitor.health,
            checking=core.monitor.is_checking,
            key_origin=core.key_origin,
            url=hosting.url,
            stopped=not hosting.wanted,
            token=hosting.token,
            today=core.housekeeping.today,
            running=tuple(
                (live.run, live.activity)
                for live in core.runs.live.values()
                if mode_info(live.run.mode).background
            ),
            calls_under_way=len(core.runs.live),
            ended_research=tuple(core.ended_research),
            last_finished=core.last_finished,
        )
        for subscriber in self._subscribers:
            subscriber(self.snapshot)
