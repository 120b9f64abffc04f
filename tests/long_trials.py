"""The durability trials at full size: `python tests/long_trials.py research|kills`."""

import asyncio
import sys
import time

from support.processes import Processes
from support.throwaway import throwaway_home
from support.trials import kill_at_random, outlast_a_client
from support.upstream import KEY, FakePerplexity


def main(trial):
    with throwaway_home(), FakePerplexity() as upstream, Processes() as processes:
        if trial == "kills":
            print(dict(asyncio.run(kill_at_random(upstream, processes, rounds=100, seed=2))))
            return
        processes.serve(PERPLEXITY_API_KEY=KEY)
        started = time.monotonic()
        calls = asyncio.run(outlast_a_client(upstream, run_seconds=600, limit_seconds=60))
        print(f"Answered after {time.monotonic() - started:.0f} s, {calls} calls and one create.")


if __name__ == "__main__":
    if sys.argv[1:] not in (["research"], ["kills"]):
        sys.exit(__doc__)
    main(sys.argv[1])
