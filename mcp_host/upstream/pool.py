"""Reuses connections at a cost that does not grow with their number.

httpx's own pool looks at every connection for each request, and hands one idle connection to all
who wait. So each request here borrows a transport of its own, which holds a single connection.
"""

import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial

import httpx

KEPT_SECONDS = 60
_MOST_KEPT = 32


class Pool(httpx.AsyncBaseTransport):
    """An httpx transport that keeps idle connections and lends each to one request."""

    def __init__(self, new_transport: Callable[[], httpx.AsyncBaseTransport]) -> None:
        self._new_transport = new_transport
        self._idle: deque[tuple[float, httpx.AsyncBaseTransport]] = (
            deque()
        )  # each with the time of its last use
        self._idle.append((time.monotonic(), new_transport()))  # the first one loads its modules
        self._is_closed = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        transport = self._idle.pop()[1] if self._idle else self._new_transport()
        try:
            response = await transport.handle_async_request(request)
        except BaseException:
            await transport.aclose()
            raise
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _PooledStream(response.stream, partial(self._release, transport))
        return response

    async def aclose(self) -> None:
        self._is_closed = True
        while self._idle:
            await self._idle.pop()[1].aclose()

    async def _release(self, transport: httpx.AsyncBaseTransport) -> None:
        now, room = time.monotonic(), 0 if self._is_closed else _MOST_KEPT
        self._idle.append((now, transport))
        while len(self._idle) > room or (self._idle and now - self._idle[0][0] > KEPT_SECONDS):
            await self._idle.popleft()[1].aclose()


class _PooledStream(httpx.AsyncByteStream):
    def __init__(
        self, stream: httpx.AsyncByteStream, release: Callable[[], Awaitable[None]]
    ) -> None:
        self._stream, self._give_back = stream, release

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._stream)

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            await self._give_back()
