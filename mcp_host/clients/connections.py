"""Connects and disconnects a client, and tells which it is. The app need not be running."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from mcp_host.clients.backups import back_up, backups_of, read_backup
from mcp_host.clients.catalog import CLIENTS, SERVER_NAME, ClientApp, Computer
from mcp_host.clients.config_file import ConfigFile, read_content, write_content
from mcp_host.clients.entry import bridge_entry, is_ours
from mcp_host.errors import ClientConfigError, EntryConflict

_EDIT_ATTEMPTS = 5


class State(StrEnum):
    """Where a client has several files, the last of these that applies to any is its state."""

    NOT_INSTALLED = "not installed"
    CONFIGURED = "configured"
    NOT_CONNECTED = "not connected"
    OTHER_SERVER = "other server"
    NEEDS_REPAIR = "needs repair"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class ClientStatus:
    client: ClientApp
    state: State
    files: tuple[Path, ...]
    detail: str = ""


@dataclass(frozen=True)
class Change:
    message: str
    backups: tuple[Path, ...] = ()


def all_statuses() -> list[ClientStatus]:
    return [status(client) for client in CLIENTS.values()]


def status(client: ClientApp, computer: Computer | None = None) -> ClientStatus:
    files = tuple(client.files(computer or Computer()))
    states = (_state(client, path) for path in files)
    state, detail = max(states, key=lambda found: list(State).index(found[0]))
    return ClientStatus(client, state, files, detail)


def _state(client: ClientApp, path: Path) -> tuple[State, str]:
    try:
        entry = ConfigFile(client, path, read_content(path)).entry
    except ClientConfigError as error:
        return State.UNREADABLE, str(error)
    if entry is None:
        return State.NOT_CONNECTED if path.parent.exists() else State.NOT_INSTALLED, ""
    if not is_ours(entry):
        return State.OTHER_SERVER, f"It already has another server named {SERVER_NAME}."
    if entry | bridge_entry(client) != entry:
        return State.NEEDS_REPAIR, "Its entry points to another copy of this app."
    return State.CONFIGURED, ""


def connect(
    client: ClientApp, *, replace: bool = False, computer: Computer | None = None
) -> Change:
    """Raises EntryConflict rather than replace, unasked, a server that is not ours."""
    replaced = False

    def add(file: ConfigFile) -> bytes:
        nonlocal replaced
        if file.entry is not None and not is_ours(file.entry):
            if not replace:
                raise EntryConflict(
                    f"{client.name} already has another server named {SERVER_NAME}.",
                    "Nothing was changed. Choose Replace (or add --replace) to use this app.",
                )
            replaced = True
        return file.with_entry(bridge_entry(client))

    changed, backups = _edit_all(client, computer, add)
    if not changed:
        return Change(f"{client.name} was already connected.")
    warning = " The old entry, with any key in it, is in the backup." if replaced else ""
    return Change(f"{client.name} is connected. {client.next_step}{warning}", backups)


def disconnect(client: ClientApp, *, computer: Computer | None = None) -> Change:
    changed, backups = _edit_all(client, computer, _without_our_entry)
    return Change(
        f"{client.name} {'is disconnected' if changed else 'was not connected'}.", backups
    )


def _without_our_entry(file: ConfigFile) -> bytes | None:
    if not is_ours(file.entry):
        return file.content
    # If nobody else has edited since, the backup also undoes the braces or the file that we added.
    for backup in reversed(backups_of(file)):
        with suppress(ClientConfigError):
            earlier = ConfigFile(file.client, file.path, read_backup(backup))
            if earlier.entry is None and earlier.with_entry(file.entry) == file.content:
                return earlier.content
    return file.without_entry()


def _edit_all(
    client: ClientApp, computer: Computer | None, edit: Callable[[ConfigFile], bytes | None]
) -> tuple[bool, tuple[Path, ...]]:
    edits = [_edit(client, path, edit) for path in client.files(computer or Computer())]
    return any(changed for changed, _ in edits), tuple(backup for _, backup in edits if backup)


def _edit(
    client: ClientApp, path: Path, edit: Callable[[ConfigFile], bytes | None]
) -> tuple[bool, Path | None]:
    for _ in range(_EDIT_ATTEMPTS):
        file = ConfigFile(client, path, read_content(path))
        content = edit(file)
        if content == file.content:
            return False, None
        backup = back_up(file)
        if read_content(path) == file.content:  # clients write these files too
            write_content(path, content)
            return True, backup
    raise ClientConfigError(
        f"{client.name} keeps rewriting {path}.", f"Quit {client.name}, then try again."
    )
