"""Paces Agent requests, polls and cancels included, to the account's limit."""

import asyncio
import time
from collections import deque
from contextlib import nullcontext, suppress

# The API counts per rolling second; the extra allows for requests that overtake each other.
_WINDOW_SECONDS = 1.1


class Limiter:
    """Delays requests to stay within one key's requests per second."""

    def __init__(self) -> None:
        self._per_second = 1  # what a new account gets
        self._sent: deque[float] = deque()
        self._paused_until = 0.0
        self._queue = asyncio.Lock()
        self._new_runs = asyncio.Lock()
        self._limit_changed = asyncio.Event()

    async def wait_for_turn(self, *, is_new_run: bool) -> None:
        """Wait until a request may be sent. A cancel or poll waits behind one new run at most."""
        async with self._new_runs if is_new_run else nullcontext(), self._queue:
            while (delay := self._delay()) > 0:
                self._limit_changed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay):
                        await self._limit_changed.wait()
            self._sent.append(time.monotonic())

    def learn(self, limit_header: str) -> None:
        if limit_header.isdecimal() and int(limit_header) not in (0, self._per_second):
            self._per_second = int(limit_header)
            self._limit_changed.set()

    def pause(self, seconds: float) -> None:
        """Delay every request after a 429, since the others would be refused too."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @property
    def pause_seconds(self) -> float:
        return max(0, self._paused_until - time.monotonic())

    def _delay(self) -> float:
        now = time.monotonic()
        while self._sent and self._sent[0] + _WINDOW_SECONDS <= now:
            self._sent.popleft()
        full = len(self._sent) >= self._per_second
        free_at = self._sent[-self._per_second] + _WINDOW_SECONDS if full else now
        return max(free_at, self._paused_until) - now
