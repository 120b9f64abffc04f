"""Starts the Mac app as the Finder would, so that macOS treats it as an app of its own."""

from pathlib import PurePosixPath

_OPEN = "/usr/bin/open"


def open_command(command: list[str], *, in_background: bool) -> list[str] | None:
    """Return the command that opens the program's bundle, or None if it is not in one.

    `open` passes its variables on to the app.
    """
    program, *arguments = command
    if not (path := PurePosixPath(program)).match("*.app/Contents/MacOS/*"):
        return None
    # Without -n, a copy that is running, perhaps in another home, would open its window instead.
    options = ["-n", "-g"] if in_background else ["-n"]
    return [_OPEN, *options, "-a", str(path.parents[2]), "--args", *arguments]
