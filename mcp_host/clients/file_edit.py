"""Reads and rewrites a file that its client may be writing at the same moment."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mcp_host.clients.backups import back_up, prune
from mcp_host.clients.catalog import ClientApp
from mcp_host.errors import ClientConfigError
from mcp_host.system.files import OWNER_ONLY, write_atomically

MAX_CONFIG_BYTES = 128 << 20
_ATTEMPTS = 6

Content = bytes | None  # None where there is no file


@dataclass(frozen=True)
class Edited:
    """Whether a file was changed, and the backup that was made of it."""

    changed: bool = False
    backup: Path | None = None


class _ChangedMeanwhile(Exception):
    """The client wrote the file after we had read it."""


def read_content(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ClientConfigError(
            f"Could not read {path}: {error.strerror}.", "Check its permissions, then try again."
        ) from None
    if len(content) > MAX_CONFIG_BYTES:
        raise ClientConfigError(
            f"{path} is over {MAX_CONFIG_BYTES >> 20} MB.", "It was left alone. Edit it by hand."
        )
    return content


def require_writable(path: Path) -> None:
    # Renaming would get past this, but a read-only file is meant to stay as it is.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise ClientConfigError(
            f"{path} is read-only.", "It was left alone. Make it writable, then try again."
        )


def edit_file(
    client: ClientApp, path: Path, edit: Callable[[Content], Content], *, private: bool = False
) -> Edited:
    """Apply `edit` until reading the file back leaves it nothing to do."""
    edited = Edited()
    for _ in range(_ATTEMPTS):
        before = read_content(path)
        after = edit(before)
        if after == before:
            prune(path)
            return edited
        require_writable(path)
        backup = back_up(path, before)
        try:
            _replace(path, before, after, private)
        except _ChangedMeanwhile:
            backup.unlink()
        except OSError as error:
            backup.unlink()
            raise ClientConfigError(
                f"Could not write {path}: {error.strerror}. It is unchanged.",
                "Check its permissions and the free disk space, then try again.",
            ) from None
        else:
            edited = Edited(True, None if before is None else backup)
    raise ClientConfigError(
        f"{client.name} keeps rewriting {path}.", f"Quit {client.name}, then try again."
    )


def _replace(path: Path, before: Content, after: Content, private: bool) -> None:
    def require_unchanged() -> None:
        if read_content(path) != before:
            raise _ChangedMeanwhile

    if after is None:
        require_unchanged()
        path.resolve().unlink()
        return
    mode = OWNER_ONLY if private or not path.exists() else stat.S_IMODE(path.stat().st_mode)
    write_atomically(path, after, mode, last_check=require_unchanged)
