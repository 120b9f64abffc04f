"""Real proxies on loopback."""

import asyncio
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

from support import needs
from support.processes import free_port, is_listening, wait_for

USER = "alice"


def _started(processes, command, port, log):
    with log.open("wb") as output:
        processes.start(command, stdout=output, stderr=subprocess.STDOUT)
    wait_for(lambda: is_listening(port))
    return port, log


def tinyproxy(processes, folder, password):
    """Its port and its log."""
    needs.programs("tinyproxy")
    port, config = free_port(), folder / "tinyproxy.conf"
    config.write_text(
        f"Port {port}\nListen 127.0.0.1\nLogLevel Connect\nBasicAuth {USER} {password}\n"
    )
    return _started(processes, ["tinyproxy", "-d", "-c", config], port, folder / "tinyproxy.log")


def microsocks(processes, folder, password):
    needs.programs("microsocks")
    port = free_port()
    command = ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", USER, "-P", password]
    return _started(processes, command, port, folder / "microsocks.log")


@contextmanager
def behind_tls(port, certificate):
    """Makes an HTTPS proxy of an HTTP one, and gives the new port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def forward(reader, writer):
        inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, inner_writer), pipe(inner_reader, writer))

    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(forward, "127.0.0.1", 0, ssl=context))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
