"""On Windows: starts a bridge in a job that ends all its processes, as some clients do.

The app that the bridge starts must outlive the job. Give the installed perplexity-tray.exe.
"""

import asyncio
import ctypes
import os
import subprocess
import sys
import tempfile
from ctypes import wintypes
from pathlib import Path

from smoke import START_SECONDS, Build

from mcp_host.system.app_lock import is_running
from mcp_host.system.endpoint import read_endpoint
from support.app import FOUR_TOOLS
from support.processes import is_alive, wait_for
from support.upstream import CREATE, KEY, FakePerplexity

_EXTENDED_LIMITS, _LIMITS_BYTES, _FLAGS_OFFSET, _KILL_ON_CLOSE = 9, 144, 16, 0x2000


def be_the_client(program):
    """Join a job that forbids breaking away, and ask. The job closes as this process ends."""
    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = wintypes.HANDLE
    job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
    limits = ctypes.create_string_buffer(_LIMITS_BYTES)
    wintypes.DWORD.from_buffer(limits, _FLAGS_OFFSET).value = _KILL_ON_CLOSE
    assert kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, _LIMITS_BYTES)
    assert kernel.AssignProcessToJobObject(job, wintypes.HANDLE(-1))
    plain_child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    asyncio.run(Build(program, [], dict(os.environ)).ask([program, "bridge"], FOUR_TOOLS[:1]))
    print(plain_child.pid)


def main(program):
    ctypes.WinDLL("user32").GetDesktopWindow()  # Wine runs Explorer only while someone uses it
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.environ.update(USERPROFILE=folder, PERPLEXITY_TRAY_HOME=str(Path(folder, "Zoë's app")))
        with FakePerplexity() as upstream:
            # The app would refuse the tool if the last variable reached it.
            given = {"PERPLEXITY_API_KEY": KEY, "PERPLEXITY_TRAY_DISABLED_TOOLS": "ask,search"}
            try:
                plain_child = subprocess.check_output(
                    [sys.executable, __file__, program, "client"],
                    env={**os.environ, **given},
                    timeout=START_SECONDS,
                )
                wait_for(lambda: not is_alive(int(plain_child)))
                assert is_running() and is_alive(read_endpoint().pid)
                assert upstream.seen(CREATE)[0].headers["authorization"] == f"Bearer {KEY}"
            finally:
                subprocess.run([program, "quit"], check=True, timeout=START_SECONDS)


if __name__ == "__main__":
    (be_the_client if sys.argv[2:] else main)(sys.argv[1])
