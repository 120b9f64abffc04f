"""Trials that the tests run small and tests/trials/full_size.py runs at full size."""

import asyncio
import random
import sqlite3
from collections import Counter
from contextlib import closing, suppress

from mcp_host.system import paths
from support.app import answer_of, assert_cited, error_of, http_client, id_in, stdio_client
from support.upstream import CREATE, KEY

RESEARCH = "perplexity_research"


async def outlast_a_client(upstream, run_seconds, limit_seconds):
    """Does as the replies say, through the bridge of a running app. Returns the number of calls."""
    upstream.hold_runs(run_seconds)
    tool, arguments, calls = RESEARCH, {"query": "Tides?"}, 0
    async with stdio_client() as client:
        while True:
            calls += 1
            async with asyncio.timeout(limit_seconds):
                text = answer_of(await client.call_tool(tool, arguments))
            if not text.startswith("Not finished yet"):
                break
            tool, arguments = "perplexity_result", {"id": id_in(text)}
    assert_cited(RESEARCH, text)
    assert len(upstream.seen(CREATE)) == 1
    return calls


async def kill_at_random(upstream, processes, rounds, seed):
    """SIGKILLs a server during research, starts another, and asks again. Counts what happened."""
    chance, outcomes = random.Random(seed), Counter()
    upstream.hold_runs(0.3)

    def serve():
        return processes.serve("--no-token", PERPLEXITY_API_KEY=KEY)

    server = serve()
    for number in range(rounds):
        query = f"Question {number}?"
        with suppress(Exception):  # the client fails in many ways when its server dies
            async with http_client(server.url, None) as client:
                await client.call_tool("perplexity_ask", {"query": f"Warm-up {number}"})
                calling = asyncio.create_task(client.call_tool(RESEARCH, {"query": query}))
                # Half fall in the first moments, around the create; the rest up to past the end.
                await asyncio.sleep(chance.uniform(0, chance.choice([0.025, 0.42])))
                server.kill()
                await calling
        assert server.wait(30) == -9
        stored = _stored(query)
        server = serve()
        async with http_client(server.url, None) as client:
            result = await client.call_tool(RESEARCH, {"query": query})
        creates = [r for r in upstream.seen(CREATE) if r.body["input"][0]["content"] == query]
        if stored == ("running", True, False):
            assert error_of(result).startswith("[interrupted]")
            assert len(creates) <= 1
            outcomes["reported as interrupted"] += 1
        else:
            assert_cited(RESEARCH, answer_of(result))
            assert len(creates) == 1
            names = {
                None: "not yet begun",
                ("running", False, False): "saved but not yet sent",
                ("running", True, True): "picked up",
            }
            outcomes[names.get(stored, "already saved")] += 1
    return outcomes


def _stored(query):
    """The run's outcome, whether it was sent and whether its id is known, from a sound file."""
    # Read-only, so that recovering the log is left to the product.
    address = f"{(paths.home() / 'history.db').as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        select = "SELECT outcome, sent, upstream_id != '' FROM runs WHERE question = ?"
        return database.execute(select, (query,)).fetchone()
