"""Caps on a child's memory and processor time, so that a missing limit fails instead of hanging."""

import sys

from support.processes import COMMAND

# Data rather than address space, of which each thread reserves much that it never touches.
_CAP_THEN_BECOME = """
import os, resource, sys
data, seconds, *command = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_DATA, (int(data), int(data)))
resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.execv(command[0], command)
"""


def capped(command=COMMAND, *, megabytes=400, cpu_seconds=20):
    """For the `command` of `run` and `serve`. Past a cap it gets MemoryError, or is killed."""
    caps = (megabytes << 20, cpu_seconds)
    return [sys.executable, "-I", "-S", "-c", _CAP_THEN_BECOME, *map(str, (*caps, *command))]
