"""Passes variables to an app that another program starts for us.

They may hold the key, so they go through shared memory, and only its name is an argument.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing

FLAG = "--variables-from"
_TAKE_SECONDS = 15


def hand_over(variables: Mapping[str, str], start: Callable[[list[str]], None]) -> None:
    """Call `start` with the arguments to put last, and wait until the app has the variables.

    Raises TimeoutError if it does not take them.
    """
    from multiprocessing.shared_memory import SharedMemory

    content = json.dumps(variables).encode()
    memory = SharedMemory(create=True, size=len(content))
    try:
        assert memory.buf is not None
        memory.buf[: len(content)] = content
        start([FLAG, memory.name])
        deadline = time.monotonic() + _TAKE_SECONDS
        while memory.buf[0]:
            if time.monotonic() > deadline:
                raise TimeoutError("The app did not take its variables.")
            time.sleep(0.02)
    finally:
        memory.close()
        memory.unlink()


def take_variables(name: str) -> bool:
    """Add the variables to this process's. Return False if they are no longer on offer."""
    from multiprocessing.shared_memory import SharedMemory

    try:
        with closing(SharedMemory(name)) as memory:
            assert memory.buf is not None
            variables = json.loads(bytes(memory.buf).rstrip(b"\0"))  # it fills whole pages
            memory.buf[:] = bytes(len(memory.buf))
    except OSError:
        return False
    # The starter's other variables are the person's own, as at login. But its key or address must
    # not be paired with the client's.
    for variable in [each for each in os.environ if each.upper().startswith("PERPLEXITY_")]:
        del os.environ[variable]
    os.environ.update(variables)
    return True
