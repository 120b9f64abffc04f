"""Tells a waiting client what its call is doing, often enough that it never takes us for dead."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

_HEARTBEAT_SECONDS = 4


class Progress:
    def __init__(self) -> None:
        self._activity = "Waiting for Perplexity"
        self._changed = asyncio.Event()

    def report(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            self._changed.set()

    async def relay(self, send: Callable[[int, str], Awaitable[None]]) -> None:
        """Send each change, or the same again when there is none, until cancelled."""
        started = time.monotonic()
        for step in itertools.count(1):
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    await self._changed.wait()
            self._changed.clear()
            await send(step, f"{self._activity} ({time.monotonic() - started:.0f} s)")
