"""What a person waits for, beside Perplexity's own MCP server, over stdio.

Both reach one simulator through TLS and a relay with an 80 ms round trip. Ours is the tray app on a
private desktop, with its key in the keyring. Run `python run.py test` once first.
"""

import argparse
import itertools
import json
import os
import signal
import time
from functools import partial
from pathlib import Path
from statistics import median

import trustme

from benchmarks.official import OFFICIAL, require_answer
from mcp_host.bridge.saved_replies import saved_file
from mcp_host.system.endpoint import read_endpoint
from support import needs
from support.desktop import Session
from support.distant import DistantLink
from support.plain_clients import StdioCaller, tool_call
from support.processes import COMMAND, Processes, wait_for
from support.remote_simulator import RemoteSimulator
from support.throwaway import throwaway_home
from support.upstream import KEY, configure

ROUND_TRIP_SECONDS = 0.08
TOP_TIER = 33  # requests a second
numbers = itertools.count()


def ask(client, count=1, ending=""):
    """Send that many new questions at once. Return the milliseconds, and how many failed."""
    started, replies = time.perf_counter(), []
    for _ in range(count):
        messages = [{"role": "user", "content": f"How high is tide {next(numbers)}? {ending}"}]
        client.send(tool_call("perplexity_ask", {"messages": messages}))
    while len(replies) < count:
        if "id" in (reply := json.loads(client.process.stdout.readline())):
            replies.append(reply)
    elapsed = (time.perf_counter() - started) * 1000
    answers = [reply for reply in replies if not reply["result"].get("isError")]
    for reply in answers:
        require_answer(reply)
    return elapsed, count - len(answers)


class Bench:
    def __init__(self, processes, home, command, link, authority_file):
        self.link, url = link, f"https://127.0.0.1:{link.port}"
        configure(base_url=url, ca_file=str(authority_file))
        self.desktop = desktop = Session(processes, home / "runtime")
        desktop.start_display()
        desktop.start_bus()
        desktop.start_keyring()
        desktop.start_tray_host()
        desktop.run(*command, "key", "set", stdin=KEY)
        variables = {"PERPLEXITY_API_KEY": KEY, "PERPLEXITY_BASE_URL": url}
        variables["NODE_EXTRA_CA_CERTS"] = str(authority_file)
        bridge, official = [*command, "bridge", "--client", "cursor"], OFFICIAL / "index.js"
        self.launchers = (
            partial(StdioCaller, processes, bridge, desktop.env),
            partial(StdioCaller, processes, [needs.node(), official], desktop.env | variables),
        )

    def compare(self, case, target, rounds, measure, sides):
        samples = [[measure(side) for side in sides] for _ in range(rounds)]
        ours, theirs = (median(each[side][0] for each in samples) for side in (0, 1))
        failed = "/".join(str(sum(each[side][1] for each in samples)) for side in (0, 1))
        verdict = "met" if ours - theirs <= target and failed.startswith("0/") else "missed"
        figures = f"{ours:7,.0f}{theirs:10,.0f}{ours - theirs:+12,.0f}{target:+8,}"
        print(f"{case:52}{figures}{failed:>8}  {verdict}", flush=True)

    def end_app(self):
        if endpoint := read_endpoint():
            os.kill(endpoint.pid, signal.SIGTERM)
            wait_for(lambda: not read_endpoint() and not self.desktop.has_tray_icon())
        time.sleep(1.2)  # so that no earlier request counts against the limit

    def from_cold(self, launch, *, is_first_ever):
        self.end_app()
        if is_first_ever:
            saved_file().unlink(missing_ok=True)
        started = time.perf_counter()
        client = launch()
        client.list_tools()
        listed = time.perf_counter()
        _, failed = ask(client)
        ended = listed if is_first_ever else time.perf_counter()
        client.close()
        return (ended - started) * 1000, failed

    def after_idling(self, client, count):
        """It has been idle for so long that the API has closed its connections."""
        self.link.close_connections()
        time.sleep(1.5)
        return ask(client, count)

    def run(self, rounds):
        clients = [launch() for launch in self.launchers]
        for client in clients:
            client.list_tools()
        ask(clients[0], ending="limit=1")
        clients[0].close()
        for case, target, is_first_ever in (
            ("Client starts with no app running, to first answer", 900, False),
            ("First launch ever, to the tool list", 0, True),
        ):
            measure = partial(self.from_cold, is_first_ever=is_first_ever)
            self.compare(case, target, rounds, measure, self.launchers)
        clients[0] = self.launchers[0]()
        clients[0].list_tools()
        time.sleep(1.2)
        ask(clients[0])
        case = "Two at once after idling, on a new account"
        self.compare(case, 1250, rounds, partial(self.after_idling, count=2), clients)
        time.sleep(1.2)
        ask(clients[0], ending=f"limit={TOP_TIER}")
        case = "Ten at once after idling, top tier"
        self.compare(case, 50, rounds, partial(self.after_idling, count=10), clients)

        def lingering(client):
            time.sleep(0.5)
            return ask(client, ending="fault=lingering")

        for client in clients:
            ask(client)
        self.compare("The stream closes 200 ms after its last event", 25, 9, lingering, clients)
        for seconds, repeats in ((10, 3), (63, 2)):

            def later(client, seconds=seconds):
                time.sleep(seconds if client is clients[0] else 0)  # one pause serves both
                return ask(client)

            self.compare(f"A call {seconds} s after the last", -120, repeats, later, clients)
        self.end_app()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frozen", type=Path, metavar="PROGRAM", help="a frozen perplexity-tray")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    command = [options.frozen.resolve()] if options.frozen else COMMAND
    with throwaway_home() as home, Processes() as processes:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(home / "authority.pem")
        own = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        own.write_to_path(home / "server.pem")
        simulator = RemoteSimulator(processes, home / "server.pem")
        print(f"{'ms':52}{'ours':>7}{'official':>10}{'difference':>12}{'target':>8}{'failed':>8}")
        with DistantLink(simulator.port, ROUND_TRIP_SECONDS) as link:
            Bench(processes, home, command, link, home / "authority.pem").run(options.rounds)


if __name__ == "__main__":
    main()
