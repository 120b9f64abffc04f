"""What a process holds and has used, from Linux's /proc."""

import re
from contextlib import suppress
from pathlib import Path


def _megabytes(pid, file, name):
    return (
        int(re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1])
        / 1024
    )


def resident_mb(pid):
    return _megabytes(pid, "status", "VmRSS")


def peak_mb(pid):
    return _megabytes(pid, "status", "VmHWM")


def proportional_mb(pid):
    """Pages that several processes share are divided among them."""
    return _megabytes(pid, "smaps_rollup", "Pss")


def cpu_seconds(pid):
    """Of the threads that are alive."""
    nanoseconds = 0
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            nanoseconds += int((thread / "schedstat").read_text().split()[0])
    return nanoseconds / 1e9


def threads(pid):
    return len(list(Path(f"/proc/{pid}/task").iterdir()))


def open_files(pid):
    """Sockets included."""
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))
