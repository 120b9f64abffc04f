"""Tells a record that a crash left behind from that of an app which is still there."""

import os
import sys

_OPEN_FILES = 4096


def is_alive(pid: int) -> bool:
    """Another user's process counts as gone: it cannot be our app."""
    try:
        if sys.platform == "win32":  # where os.kill has no harmless signal
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
            try:
                return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
            finally:
                _winapi.CloseHandle(handle)
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def allow_enough_sockets() -> None:
    """macOS starts a program with room for 256 open files, and a call takes two."""
    if sys.platform != "win32":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(_OPEN_FILES, ceiling)
        if 0 <= allowed < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
