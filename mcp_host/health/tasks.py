"""Runs the app's background tasks, so that none can end unnoticed."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp_host.health.monitor import Monitor

_FIRST_RESTART_SECONDS = 1
_LONGEST_RESTART_SECONDS = 60
_RECOVERED_SECONDS = 30  # a task that lasts this long is healthy again


class BackgroundTasks:
    """Starts tasks. When one crashes, it is logged, shown in the health and started again."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._tasks: list[asyncio.Task[None]] = []

    def start(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        """Run `job` until `stop`. `name` is the subject of the sentence that reports a crash."""
        self._tasks.append(asyncio.create_task(self._keep_running(name, job)))

    async def stop(self) -> None:
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _keep_running(self, name: str, job: Callable[[], Awaitable[None]]) -> None:
        loop, delay = asyncio.get_running_loop(), _FIRST_RESTART_SECONDS
        while True:
            recovery = loop.call_later(_RECOVERED_SECONDS, self._monitor.clear_crash, name)
            started = loop.time()
            try:
                return await job()
            except Exception as error:
                self._monitor.report_crash(name, error)
            finally:
                recovery.cancel()
            if loop.time() - started > _RECOVERED_SECONDS:
                delay = _FIRST_RESTART_SECONDS
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_RESTART_SECONDS)
