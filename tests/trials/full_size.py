"""Long trials: `PYTHONPATH=tests python tests/trials/full_size.py research|kills|soak|mixed`."""

import asyncio
import os
import sys
import time

from support.mixed_use import MixedUse
from support.processes import Processes
from support.soak import Soak
from support.throwaway import throwaway_home
from support.trials import kill_at_random, outlast_a_client
from support.upstream import KEY, FakePerplexity


async def research(processes):
    with FakePerplexity() as upstream:
        processes.serve(PERPLEXITY_API_KEY=KEY)
        started = time.monotonic()
        calls = await outlast_a_client(upstream, run_seconds=600, limit_seconds=60)
    print(f"Answered after {time.monotonic() - started:.0f} s, {calls} calls and one create.")


async def kills(processes):
    with FakePerplexity() as upstream:
        print(dict(await kill_at_random(upstream, processes, rounds=100, seed=2)))


async def soak(processes):
    trial = Soak(processes, seed=2)
    print("after 200 calls at once:", await trial.at_once(200), flush=True)
    for done in range(5000, 50_001, 5000):
        holdings = await trial.mixed(5000, calls_per_upheaval=200)
        print(f"after {done:,} mixed calls:", holdings, flush=True)
    print(dict(trial.tally))


async def mixed(processes):
    os.environ["PERPLEXITY_API_KEY"] = KEY
    with FakePerplexity() as upstream:
        print(dict(await MixedUse(processes, upstream, seed=3).run(steps=5000)))


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (research, kills, soak, mixed)}
    if len(sys.argv) != 2 or sys.argv[1] not in trials:
        sys.exit(__doc__)
    with throwaway_home(), Processes() as started:
        asyncio.run(trials[sys.argv[1]](started))
