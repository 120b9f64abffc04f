"""Perplexity Tray and Perplexity's own MCP server, by turns, against one simulator.

Ours is the tray app on a private desktop, with its key in the keyring and its history on. Every
question is new. Run `python run.py test` once first, which installs the official server.
"""

import argparse
import asyncio
import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from mcp_host.endpoint import CLIENT_HEADER, read_endpoint
from support import gauges, needs
from support.desktop import Session
from support.plain_clients import NEW, OLD, HttpCaller, StdioCaller, text_of, tool_call
from support.processes import COMMAND, Processes, free_port, is_listening, wait_for
from support.remote_simulator import RemoteSimulator
from support.throwaway import throwaway_home
from support.upstream import KEY

OFFICIAL = needs.NODE_FOLDER / "node_modules/official-server/dist"
CROWD = 20
numbers = itertools.count()


def question(revision=OLD):
    messages = [{"role": "user", "content": f"How high is tide number {next(numbers)}?"}]
    return tool_call("perplexity_ask", {"messages": messages}, revision)


def require_answer(reply):
    assert "\n\nCitations:\n" in text_of(reply) and "From history" not in text_of(reply), reply


async def call_together(callers):
    """Milliseconds until all have their answer."""
    messages = [question(caller.revision) for caller in callers]
    started = time.perf_counter()
    replies = await asyncio.gather(*map(HttpCaller.post, callers, messages))
    elapsed = time.perf_counter() - started
    for reply in replies:
        require_answer(reply[-1])
    return elapsed * 1000


def show(name, ours, theirs=None, unit="ms"):
    against = f"{theirs:10,.1f}{ours / theirs:8.2f}" if theirs else ""
    print(f"{name + ', ' + unit:66}{ours:9,.{1 if theirs else 2}f}{against}", flush=True)


class Bench:
    def __init__(self, processes, home, command):
        self.processes, self.command = processes, command
        self.simulator = RemoteSimulator(processes)
        self.desktop = Session(processes, home / "runtime")
        self.desktop.start_display()
        self.desktop.start_bus()
        self.desktop.start_keyring()
        self.desktop.start_tray_host()
        self.desktop.run(*command, "key", "set", stdin=KEY)
        self.client_env = {name: os.environ[name] for name in ("HOME", "PATH")}
        self.official_env = self.client_env | {
            "PERPLEXITY_API_KEY": KEY,
            "PERPLEXITY_BASE_URL": self.simulator.url,
        }

    def bridge(self):
        command = [*self.command, "bridge", "--client", "cursor"]
        return StdioCaller(self.processes, command, self.client_env)

    def official_stdio(self):
        return StdioCaller(self.processes, [needs.node(), OFFICIAL / "index.js"], self.official_env)

    def start_app(self):
        """Milliseconds to the tray icon and to the first answer."""
        started = time.perf_counter()
        self.app = self.desktop.start(*self.command, "--background")
        wait_for(self.desktop.has_tray_icon)
        icon = time.perf_counter()
        endpoint = wait_for(lambda: (found := read_endpoint()) and found.port and found)
        self.url, self.token = f"http://127.0.0.1:{endpoint.port}/mcp", endpoint.token
        asyncio.run(call_together([HttpCaller(self.url, self.token)]))
        return (icon - started) * 1000, (time.perf_counter() - started) * 1000

    def launches(self, rounds):
        samples = [self.start_app()]
        for _ in range(rounds - 1):
            self.app.terminate()
            self.app.wait(30)
            wait_for(lambda: not self.desktop.has_tray_icon())
            samples.append(self.start_app())
        icon, answer = map(median, zip(*samples, strict=True))
        show("launch of the app to its tray icon", icon)
        show("launch of the app to its first answer", answer)

    def tool_lists(self, rounds):
        times, sizes = {self.bridge: [], self.official_stdio: []}, []
        for _, launch in itertools.product(range(rounds), times):
            started = time.perf_counter()
            client = launch()
            tools = client.list_tools()
            times[launch].append((time.perf_counter() - started) * 1000)
            client.close()
            sizes.append(len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode()))
        show("a client's launch to its tool list", *map(median, times.values()))
        show("the default tool list", *sizes[:2], unit="bytes")

    def memory(self):
        ours, theirs = ([start() for _ in range(4)] for start in (self.bridge, self.official_stdio))
        for client in ours + theirs:
            client.list_tools()
        self.show_memory("connected", ours, theirs)
        for client, _ in itertools.product(ours + theirs, range(10)):
            require_answer(client.exchange(question()))
        self.show_memory("after ten answers each", ours, theirs)
        self.desktop.run(*self.command)  # a second launch opens the window
        self.desktop.run("xdotool", "windowactivate", "--sync", wait_for(self.desktop.window))
        time.sleep(2)
        self.show_memory("the window open too", ours, theirs)
        self.desktop.press("ctrl+w")
        wait_for(lambda: not self.desktop.window())
        for client in ours + theirs:
            client.close()

    def show_memory(self, when, ours, theirs):
        for gauge, unit in ((gauges.resident_mb, "MB RSS"), (gauges.proportional_mb, "MB PSS")):
            mine, official = (sum(gauge(c.process.pid) for c in side) for side in (ours, theirs))
            show(f"memory per client, {when}", mine / 4, official / 4, unit)
            show(f"app and four clients, {when}", mine + gauge(self.app.pid), official, unit)

    def idle(self, seconds):
        before = gauges.cpu_seconds(self.app.pid)
        time.sleep(seconds)
        used = gauges.cpu_seconds(self.app.pid) - before
        show(f"idle for {seconds} s", 100 * used / seconds, unit="% of one core")

    def rival(self, *command):
        port = free_port()
        variables = self.official_env | {"PORT": str(port), "PYTHONPATH": str(needs.ROOT / "tests")}
        server = self.processes.start(command, variables, stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(port))
        return server.pid, [HttpCaller(f"http://127.0.0.1:{port}/mcp") for _ in range(CROWD)]

    async def calls(self, rounds):
        named = {CLIENT_HEADER: "cursor"}
        sides = [
            (self.app.pid, [HttpCaller(self.url, self.token, OLD, **named) for _ in range(CROWD)]),
            (self.app.pid, [HttpCaller(self.url, self.token, NEW, **named) for _ in range(CROWD)]),
            self.rival(sys.executable, "-m", "support.bare_server"),
            self.rival(needs.node(), OFFICIAL / "http.js"),
        ]
        self.simulator.counts()
        opened = []
        for _, callers in sides[::3]:
            for _ in range(100):
                await call_together(callers[:1])
            opened.append(self.simulator.counts()["connections"])
        print(f"{'upstream connections used in 100 calls':66}{opened[0]:9}{opened[1]:10}")
        for size, count, name in (
            (1, 10 * rounds, "one call"),
            (CROWD, rounds, f"{CROWD} at once"),
        ):
            await self.by_turns(sides, size, count // 2)  # to warm up their compiler
            times, cpu = await self.by_turns(sides, size, count)
            for index, side in enumerate(("ours", f"ours at revision {NEW}", "the bare server")):
                show(f"{name} over HTTP: {side}", times[index], times[-1])
                show("    the server's CPU time per call", cpu[index], cpu[-1])

    async def by_turns(self, sides, size, count):
        times, cpu = [[] for _ in sides], [0] * len(sides)
        for _, (index, (pid, callers)) in itertools.product(range(count), enumerate(sides)):
            before = gauges.cpu_seconds(pid)
            times[index].append(await call_together(callers[:size]))
            await asyncio.sleep(0.005)  # what it does after replying is not the next one's cost
            cpu[index] += (gauges.cpu_seconds(pid) - before) * 1000 / count / size
        return [median(samples) for samples in times], cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--frozen", type=Path, metavar="PROGRAM", help="a frozen build's perplexity-tray"
    )
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--idle", type=int, default=120, metavar="SECONDS")
    options = parser.parse_args()
    command = [options.frozen.resolve()] if options.frozen else COMMAND
    with throwaway_home() as home, Processes() as processes:
        bench = Bench(processes, home, command)
        print(f"{'':66}{'ours':>9}{'official':>10}{'ratio':>8}")
        bench.launches(max(1, options.rounds // 10))
        bench.tool_lists(max(1, options.rounds // 2))
        bench.memory()
        asyncio.run(bench.calls(options.rounds))
        bench.idle(options.idle)


if __name__ == "__main__":
    main()
