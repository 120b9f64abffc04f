"""What the bridge and `serve --stdio` must know about the pipe to their client."""

import select
import sys

# The TypeScript SDK loses progress that it reads together with the reply, and reports an error.
PAUSE_AFTER_PROGRESS_SECONDS = 0.05
_PIPE_LOCAL_INFORMATION, _PIPE_STATE_FIELD, _PIPE_CLOSING = 24, 8, 4  # from the Windows API


def reader_has_gone(output: int) -> bool:
    """Return whether the other end of this file descriptor is closed, without writing to it.

    A client that has only closed stdin still waits for its replies.
    """
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(output))
        status, fields = (ctypes.c_void_p * 2)(), (ctypes.c_ulong * 10)()
        # For anything but a pipe this fails, and leaves the fields at zero.
        ctypes.WinDLL("ntdll").NtQueryInformationFile(
            handle, status, fields, ctypes.sizeof(fields), _PIPE_LOCAL_INFORMATION
        )
        return bool(fields[_PIPE_STATE_FIELD] == _PIPE_CLOSING)
    poll = select.poll()
    poll.register(output, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))
