"""Runs the product and real clients together where only loopback can be reached."""

import os
import subprocess
from pathlib import Path

import pytest

from support import needs
from support.plain_clients import StdioCaller
from support.processes import COMMAND

PACKAGES = needs.REAL_CLIENTS / "node_modules"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
TRANSPORTS = pytest.mark.parametrize("flags", [[], ["--http"]], ids=["bridge", "http"])


class Offline:
    """A network namespace with nothing in it but loopback."""

    def __init__(self, processes, home):
        needs.programs("unshare", "nsenter", "ip")
        self._processes = processes
        self.project = home / "my project"
        self.project.mkdir()
        self.env = {name: os.environ[name] for name in ("HOME", "PYTHON_KEYRING_BACKEND")}
        self.env["PATH"] = os.pathsep.join([str(Path(COMMAND[0]).parent), os.environ["PATH"]])
        self.env["PERPLEXITY_TRAY_DEMO_PACE"] = "0"
        script = "ip link set lo up && echo ready && exec cat"
        holder = processes.start(["unshare", "-rn", "sh", "-c", script], **PIPES)
        if holder.stdout.readline() != "ready\n":
            needs.missing("permission to make a network namespace")
        self._enter = ["nsenter", f"--target={holder.pid}", "-U", "-n", "--preserve-credentials"]

    def start(self, *command, **options):
        options = {"cwd": self.project, **PIPES, **options}
        return self._processes.start([*self._enter, *command], self.env, **options)

    def run(self, *command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        done = subprocess.run(
            [*self._enter, *command], env=self.env, cwd=self.project, input="", **options
        )
        assert done.returncode == 0, done.stdout
        return done.stdout

    def serve(self):
        server = self.start(*COMMAND, "serve", "--demo")
        assert server.stdout.readline().startswith("Serving")

    def listed_tools(self):
        """The sorted names of the tools that the running server lists."""
        bridge = StdioCaller(self._processes, [*self._enter, *COMMAND, "bridge"], self.env)
        return sorted(tool["name"] for tool in bridge.list_tools())
