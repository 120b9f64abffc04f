"""Checks on other processes, and this one's limit on open files."""

import os
import sys

_OPEN_FILES = 4096
_SYNCHRONIZE, _WAIT_TIMEOUT = 0x100000, 0x102  # from the Windows API


def is_alive(pid: int) -> bool:
    """Return whether the process exists. Another user's counts as gone: it is not our app."""
    if sys.platform == "win32":  # there, os.kill has no harmless signal
        import ctypes
        from ctypes import wintypes

        kernel = ctypes.WinDLL("kernel32")
        kernel.OpenProcess.restype = wintypes.HANDLE
        if not (handle := wintypes.HANDLE(kernel.OpenProcess(_SYNCHRONIZE, False, pid))):
            return False
        try:
            return bool(kernel.WaitForSingleObject(handle, 0) == _WAIT_TIMEOUT)
        finally:
            kernel.CloseHandle(handle)
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def allow_enough_sockets() -> None:
    """Raise the limit on open files. macOS starts at 256, and a call takes two."""
    if sys.platform != "win32":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(_OPEN_FILES, ceiling)
        if 0 <= allowed < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
