"""A relay that makes a server on loopback seem far away, or drops its connections in silence."""

import asyncio
import threading
from contextlib import suppress


class DistantLink:
    """Listens on `port`. Connecting takes one round trip, and so does each exchange."""

    def __init__(self, server_port, round_trip_seconds):
        self._server_port, self._delay = server_port, round_trip_seconds / 2
        self._open, self._forgotten = set(), set()

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._relay, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._server.close)
        self.close_connections()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def is_in_use(self):
        return bool(self._open)

    def close_connections(self):
        """As a server does after a long idle time: both ends are told."""

        async def close():
            for task in self._open:
                task.cancel()
            await asyncio.gather(*self._open, return_exceptions=True)

        self._run(close())

    def forget_connections(self):
        """As a router may: whatever is sent on them is lost, and neither end is told."""
        self._forgotten = set(self._open)

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _relay(self, reader, writer):
        self._open.add(task := asyncio.current_task())
        writers = [writer]
        try:
            with suppress(OSError, asyncio.CancelledError):
                await asyncio.sleep(2 * self._delay)
                far_reader, far_writer = await asyncio.open_connection(
                    "127.0.0.1", self._server_port
                )
                writers.append(far_writer)
                await asyncio.gather(
                    self._carry(reader, far_writer, task), self._carry(far_reader, writer, task)
                )
        finally:
            self._open.discard(task)
            for each in writers:
                each.close()

    async def _carry(self, reader, writer, connection):
        while data := await reader.read(1 << 16):
            if connection not in self._forgotten:
                self._loop.call_later(self._delay, _write, writer, data)
        await asyncio.sleep(self._delay)
        writer.close()


def _write(writer, data):
    if not writer.is_closing():
        writer.write(data)
