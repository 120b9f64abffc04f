"""An asyncio loop on a thread of its own, to which other threads hand work."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager
from typing import Generic, TypeVar

R = TypeVar("R")
T = TypeVar("T")
log = logging.getLogger(__name__)


class LoopThread(Generic[R]):
    """Keeps one resource open on its loop, and runs the actions that are submitted with it."""

    def __init__(
        self, name: str, open_resource: Callable[[], AbstractAsyncContextManager[R]]
    ) -> None:
        self._open_resource = open_resource
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._resource: Future[R] = Future()
        self._quit = asyncio.Event()

    def start(self) -> None:
        self._thread.start()

    def stop(self, wait_seconds: float) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._quit.set)
            self._thread.join(wait_seconds)

    def submit(self, action: Callable[[R], Awaitable[T]]) -> Future[T]:
        """Run `action` once the resource is open. After `stop`, the future is cancelled."""

        async def run_when_open() -> T:
            return await action(await asyncio.shield(asyncio.wrap_future(self._resource)))

        if self._loop.is_closed():  # a front end's timer may outlive the loop
            too_late: Future[T] = Future()
            too_late.cancel()
            return too_late
        return asyncio.run_coroutine_threadsafe(run_when_open(), self._loop)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._main())

    async def _main(self) -> None:
        try:
            async with self._open_resource() as resource:
                self._resource.set_result(resource)
                await self._quit.wait()
        except Exception as error:
            log.exception("The %s thread failed.", self._thread.name)
            if not self._resource.done():
                self._resource.set_exception(error)
                await self._quit.wait()  # the loop stays, so that every action gets that failure
