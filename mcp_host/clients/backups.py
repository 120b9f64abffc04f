"""Copies of a config file from before each of our edits. Owner-only: such files hold keys."""

import hashlib
import os
from datetime import UTC, datetime
from pathlib import Path

from mcp_host import paths
from mcp_host.clients.config_file import ConfigFile
from mcp_host.files import write_atomically

_RECENT_KEPT = 10
_NO_FILE = ".absent"


def backups_of(file: ConfigFile) -> list[Path]:
    """Oldest first."""
    return sorted(_folder(file).glob("[0-9]*"))


def back_up(file: ConfigFile) -> Path | None:
    """None if there was no file, which is recorded too."""
    suffix = _NO_FILE if file.content is None else file.path.suffix
    backup = _folder(file) / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%f}{suffix}"
    write_atomically(backup, file.content or b"")
    # The first is the file as it was before we ever touched it.
    for old in backups_of(file)[1:-_RECENT_KEPT]:
        old.unlink(missing_ok=True)
    return None if file.content is None else backup


def read_backup(backup: Path) -> bytes | None:
    return None if backup.suffix == _NO_FILE else backup.read_bytes()


def _folder(file: ConfigFile) -> Path:
    digest = hashlib.sha256(os.fsencode(file.path)).hexdigest()[:8]
    return paths.home() / "backups" / f"{file.client.id}-{digest}"
