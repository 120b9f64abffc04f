"""The outcome of an action on a client, in words for the person."""

import logging
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from mcp_host.clients.file_edit import Edited
from mcp_host.clients.old_servers import holds_key
from mcp_host.errors import TrayError, as_tray_error

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    """A message about what was done, with the backups that were made."""

    message: str
    backups: tuple[Path, ...] = ()
    is_warning: bool = False  # the person has something more to do

    @classmethod
    def of(cls, edits: Iterable[Edited], *sentences: str) -> Self:
        backups = tuple(edit.backup for edit in edits if edit.backup)
        return cls(" ".join(filter(None, sentences)), backups)

    def adding(self, sentence: str) -> Self:
        return replace(self, message=f"{self.message} {sentence}")

    def with_backup_key_warning(self) -> Self:
        if any(holds_key(backup.read_bytes()) for backup in self.backups):
            return self.adding("The Perplexity key that the file held is in the backup too.")
        return self


Outcome = Change | TrayError


def attempt(action: Callable[[], Change]) -> Outcome:
    """Run the action, and return its error instead of raising, so that other clients go on."""
    try:
        return action()
    except Exception as error:
        if not isinstance(error, TrayError | OSError):
            # Without its text, which may quote a file that holds keys.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("Unexpected %s at:\n%s", type(error).__name__, frames)
        return as_tray_error(error)
