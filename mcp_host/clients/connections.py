"""Connects and disconnects a client. The app need not be running."""

import codecs
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mcp_host.clients.backups import backups_of, read_backup
from mcp_host.clients.catalog import ClientApp
from mcp_host.clients.config_file import ConfigFile
from mcp_host.clients.editing import Content, Edited, edit_file, read_content
from mcp_host.clients.entry import is_ours, uses_http
from mcp_host.clients.known import files_of
from mcp_host.clients.old_servers import holds_key
from mcp_host.clients.places import Computer
from mcp_host.clients.plan import Plan
from mcp_host.clients.records import one_at_a_time, record_of, remember
from mcp_host.clients.states import ClientStatus as ClientStatus
from mcp_host.clients.states import State as State
from mcp_host.clients.states import all_statuses as all_statuses
from mcp_host.clients.states import status as status
from mcp_host.errors import ClientConfigError, TrayError, as_tray_error


@dataclass(frozen=True)
class Change:
    message: str
    backups: tuple[Path, ...] = ()


Outcome = Change | TrayError


def attempt(action: Callable[[], Change]) -> Outcome:
    """For a run over several clients, where one's failure stops no other."""
    try:
        return action()
    except (TrayError, OSError) as error:
        return as_tray_error(error)


def connect(
    client: ClientApp,
    *,
    http: bool | None = None,
    replace: bool = False,
    file: Path | None = None,
    computer: Computer | None = None,
) -> Change:
    """Also repairs. Raises EntryConflict rather than replace another server unasked."""
    change = carry_out(Plan.make(client, http=http, replace=replace, file=file, computer=computer))
    for backup in change.backups:
        earlier = ConfigFile(client, backup, backup.read_bytes())
        if earlier.entry is not None and not is_ours(earlier.entry):
            note = "The old entry, with any key in it, is in the backup."
        elif holds_key(earlier.content or b""):
            note = "The Perplexity key that is in the file is in the backup too."
        else:
            continue
        return Change(f"{change.message} {note}", change.backups)
    return change


def carry_out(plan: Plan) -> Change:
    client = plan.client
    with one_at_a_time():
        plan.check()
        edits = [
            edit_file(client, path, partial(plan.apply, path), private=plan.http)
            for path in plan.files
        ]
        changed = any(edit.changed for edit in edits)
        since = None if changed else record_of(client.id).connected_at
        remember(
            client.id, file=plan.chosen_file, connected_at=since or time.time(), http=plan.http
        )
    if not changed:
        return Change(f"{client.name} was already connected.")
    message = f"{client.name} is connected. {client.next_step}"
    if plan.http:
        message += " Its settings file now holds the access token, so only you can read it."
    return Change(message, _backups(edits))


def connect_all() -> dict[str, Outcome]:
    """Every client that was found and is free to connect, and every one that needs repair."""
    return _connect_each(found for found in all_statuses() if found.is_for_connect_all)


def repair_all() -> dict[str, Outcome]:
    return _connect_each(found for found in all_statuses() if found.state is State.NEEDS_REPAIR)


def disconnect(client: ClientApp, *, computer: Computer | None = None) -> Change:
    with one_at_a_time():
        edits = [
            edit_file(client, path, partial(_without_our_entry, client, path))
            for path in files_of(client, computer)
        ]
        remember(client.id, connected_at=None, http=False)
    words = "is disconnected" if any(edit.changed for edit in edits) else "was not connected"
    return Change(f"{client.name} {words}.", _backups(edits))


def restore_backup(client: ClientApp) -> Change:
    """Put back the file from before our last edit. What it replaces is backed up in turn."""
    with one_at_a_time():
        edits = [_restore(client, path) for path in files_of(client)]
        if not any(edit.changed for edit in edits):
            raise ClientConfigError(
                f"There is no backup that differs from {client.name}'s settings.",
                "Nothing was changed. A backup is made each time this app edits them.",
            )
        remember(client.id, connected_at=None, http=False)
    return Change(f"{client.name}'s settings are back as they were.", _backups(edits))


def rotate_token() -> dict[str, Outcome]:
    """Replace the local token, in the running app and in the clients that hold it."""
    from mcp_host.config.sources import SettingsSources
    from mcp_host.config.token import replace_token

    replace_token(SettingsSources().environment())
    holders = (State.CONFIGURED, State.NEEDS_REPAIR)
    return _connect_each(found for found in all_statuses() if found.http and found.state in holders)


def _connect_each(statuses: Iterable[ClientStatus]) -> dict[str, Outcome]:
    return {found.client.id: attempt(partial(connect, found.client)) for found in statuses}


def _without_our_entry(client: ClientApp, path: Path, content: Content) -> Content:
    file = ConfigFile(client, path, content)
    if not is_ours(file.entry):
        return content
    without = file.without_entry().content
    # If nobody else has edited since, a backup also undoes the braces or the file that we added.
    for backup in reversed(backups_of(path)):
        with suppress(ClientConfigError):
            earlier = ConfigFile(client, path, read_backup(backup))
            if earlier.entry is not None:
                continue
            if earlier.with_entry({"command": ""}).without_entry().content != without:
                break
            if earlier.content and earlier.has_harmful_bom:
                return earlier.content.removeprefix(codecs.BOM_UTF8)
            return earlier.content
    return without


def _restore(client: ClientApp, path: Path) -> Edited:
    current = read_content(path)
    for earlier in map(read_backup, reversed(backups_of(path))):
        if earlier != current:
            break
    else:
        return Edited()
    private = False
    with suppress(ClientConfigError):  # a backup that does not parse is still theirs to restore
        private = uses_http(ConfigFile(client, path, earlier).entry)
    return edit_file(client, path, lambda _: earlier, private=private)


def _backups(edits: Iterable[Edited]) -> tuple[Path, ...]:
    return tuple(edit.backup for edit in edits if edit.backup)
