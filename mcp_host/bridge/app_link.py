"""Finds the running app for each request, waiting for it or starting it as the case needs."""

import http.client
import threading
import time
from typing import TYPE_CHECKING

from mcp_host.endpoint import connect_to_app, read_endpoint
from mcp_host.errors import ServerStopped

if TYPE_CHECKING:
    import subprocess

_START_SECONDS = 25
_RESTART_SECONDS = 2
_POLL_SECONDS = 0.05


class AppLink:
    def __init__(self) -> None:
        self._has_reached_app = False
        self._launched: subprocess.Popen[bytes] | None = None
        self._launching = threading.Lock()

    def connect(self) -> tuple[http.client.HTTPConnection, str]:
        """A proven connection and its token. Raises ServerStopped."""
        started, launched = time.monotonic(), None
        while not (found := connect_to_app()):
            waited, endpoint = time.monotonic() - started, read_endpoint()
            if launched is None and (endpoint or not self._has_reached_app):
                launched = self._launch()  # never started, or crashed and left its record
            elif launched is None and waited > _RESTART_SECONDS:
                raise ServerStopped(
                    "Perplexity Tray was quit.", "Open it again, then repeat the call."
                )
            elif launched and launched.poll() == 0 and endpoint and endpoint.stopped:
                raise ServerStopped(
                    "Perplexity Tray is running, but its server is stopped.",
                    "Choose Start server in its tray menu, then repeat the call.",
                )
            elif (launched and launched.poll()) or waited > _START_SECONDS:
                raise ServerStopped(
                    "Perplexity Tray is not running, and could not be started.",
                    "Open it yourself to see why, then repeat the call.",
                )
            time.sleep(_POLL_SECONDS)
        self._has_reached_app = True
        return found

    def _launch(self) -> "subprocess.Popen[bytes]":
        from mcp_host.bridge.launch import launch_app

        with self._launching:
            if self._launched is None or self._launched.poll() is not None:
                self._launched = launch_app()
            return self._launched
