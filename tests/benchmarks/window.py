"""The interface thread's longest pause under load.

Run it as `PYTHONPATH=tests python tests/benchmarks/window.py`.
A timer asks to run every 5 ms while each page is opened and used; a pause is the longest gap.
"""

import asyncio
import itertools
import logging
import os
import subprocess
import sys
import threading
import time

from PySide6.QtCore import QEventLoop, Qt, QTimer

from benchmarks.history import entry
from mcp_host.config.sources import SettingsSources
from mcp_host.service import Service
from mcp_host.system.instance import Instance
from support.app import on_core
from support.keyrings import MemoryKeyring
from support.throwaway import throwaway_home
from support.upstream import KEY, FakePerplexity
from support.window import fill, press
from tray_desktop.app import start_qt
from tray_desktop.controller import Controller
from tray_desktop.window.sidebar import PAGE_TITLES

ROWS, CALLS = int(os.environ.get("ROWS", 100_000)), 50


def longest_pause(actions, seconds_each=0.6):
    loop, ticks, pending = QEventLoop(), [time.perf_counter()], list(actions)
    pulse = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    pulse.timeout.connect(lambda: ticks.append(time.perf_counter()))
    stepper = QTimer(interval=int(seconds_each * 1000))
    stepper.timeout.connect(lambda: pending.pop(0)() if pending else loop.quit())
    pulse.start()
    stepper.start()
    loop.exec()
    return max(later - earlier for earlier, later in itertools.pairwise(ticks)) * 1000


def tour(desktop):
    visits = [lambda page=page: desktop.open_window(page) for page in PAGE_TITLES]
    typing = [
        lambda text=text: desktop.window.activity.search.setText(text) for text in ("a", "abc", "")
    ]
    return [*visits, lambda: desktop.open_window("ask"), *typing]


async def keep_calling(url, token):
    """In a process of its own, as clients are."""
    from support.app import http_client

    async def caller(client, number):
        tool = ("perplexity_ask", "perplexity_research")[number % 2]
        for turn in range(6):
            await client.call_tool(tool, {"query": f"Question {number}.{turn}?"})

    async with http_client(url, token) as client:
        await asyncio.gather(*(caller(client, number) for number in range(CALLS)))


def simulate():
    """In a process of its own too, until its input is closed."""
    logging.disable()
    with FakePerplexity() as upstream:
        upstream.hold_runs(3)
        print("ready", flush=True)
        sys.stdin.read()


async def store_rows(core):
    for number in range(ROWS):
        await core.journal.save(entry(number, ROWS))


def measure(service, desktop):
    desktop.open_window("status")
    longest_pause([lambda: None])
    yield "nothing: each page built", longest_pause(tour(desktop))
    yield "nothing: each page again", longest_pause(tour(desktop))
    on_core(service, store_rows)
    yield f"{ROWS:,} history rows", longest_pause(tour(desktop))
    variables = {**os.environ, "TOKEN": service.snapshot.token}
    with subprocess.Popen(
        [sys.executable, __file__, service.snapshot.url], env=variables
    ) as clients:
        while service.snapshot.calls_under_way < CALLS:
            longest_pause([], 0.05)
        yield f"those and {CALLS} calls in flight", longest_pause(tour(desktop))
        yield "all of them hanging up at once", longest_pause([clients.terminate, lambda: None])
    while service.snapshot.calls_under_way:
        longest_pause([], 0.2)
    MemoryKeyring.get_password = lambda *_: threading.Event().wait()
    page = desktop.window.page("key")
    saving = [
        lambda: desktop.open_window("key"),
        lambda: fill(page, "API key", KEY),
        lambda: press(page, "Save"),
    ]
    yield "a hung keyring", longest_pause([service.check_health, *saving, *tour(desktop)])


def main():
    os.environ["PYTHON_KEYRING_BACKEND"] = "support.keyrings.MemoryKeyring"
    os.environ["QT_QPA_PLATFORM"] = "xcb" if "DISPLAY" in os.environ else "offscreen"
    MemoryKeyring.entries["perplexity-tray", "api-key"] = KEY
    start_qt()
    logging.disable()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, __file__, "simulate"], **pipes) as simulator,
        Instance(has_window=True) as instance,
    ):
        simulator.stdout.readline()
        service = Service(SettingsSources(), instance)
        desktop = Controller(service)
        service.start().result()
        results = dict(measure(service, desktop))
        desktop.hide_all()
        service.close()
    print(f"{'longest pause with':36}{'ms':>6}{'ratio':>7}")
    for name, pause in results.items():
        print(f"{name:36}{pause:6.0f}{pause / results['nothing: each page again']:7.1f}")


if __name__ == "__main__":
    if sys.argv[1:] == ["simulate"]:
        simulate()
    elif sys.argv[1:]:
        asyncio.run(keep_calling(sys.argv[1], os.environ["TOKEN"]))
    else:
        with throwaway_home("DISPLAY", "XAUTHORITY", "LANG"):
            main()
