"""This process's limit on open files."""

import sys

_OPEN_FILES = 4096


def allow_enough_sockets() -> None:
    """Raise the limit on open files. macOS starts at 256, and a call takes two."""
    if sys.platform != "win32":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(_OPEN_FILES, ceiling)
        if 0 <= allowed < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
