"""One client config file as it was when read, and the edits that can be made to it."""

import codecs
import json
import os
import stat
from pathlib import Path
from typing import Any

from mcp_host.clients import jsonc, jsonc_edit
from mcp_host.clients.catalog import SERVER_NAME, ClientApp
from mcp_host.clients.entry import Entry, is_ours
from mcp_host.errors import ClientConfigError
from mcp_host.files import OWNER_ONLY, write_atomically

MAX_CONFIG_BYTES = 32 * 1024 * 1024


def read_content(path: Path) -> bytes | None:
    """None if there is no such file."""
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
        raise ClientConfigError(f"{path} is over 32 MB.", "Add the entry to it by hand.")
    return content


def write_content(path: Path, content: bytes | None) -> None:
    try:
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else OWNER_ONLY
        # Renaming would get past this, but a read-only file is meant to stay as it is.
        if path.exists() and not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise ClientConfigError(f"{path} is read-only.", "Make it writable, then try again.")
        if content is None:
            path.resolve().unlink()
        else:
            write_atomically(path, content, mode)
    except OSError as error:
        raise ClientConfigError(
            f"Could not write {path}: {error.strerror}. It is unchanged.",
            "Check its permissions and the free disk space, then try again.",
        ) from None


class ConfigFile:
    """Raises ClientConfigError if the client itself could not read this content."""

    def __init__(self, client: ClientApp, path: Path, content: bytes | None) -> None:
        self.client, self.path, self.content = client, path, content
        self._place = (client.servers_key, SERVER_NAME)
        try:
            self._text = (content or b"").decode("utf-8-sig")
            root = jsonc.parse(self._text, client.dialect)
        except UnicodeDecodeError:
            raise self._unreadable("is not UTF-8 text") from None
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise self._unreadable(f"has a mistake at {where}: {error.msg}") from None
        self._data: Any = root.value if root else {}
        if not isinstance(self._data, dict):
            raise self._unreadable("does not hold a JSON object")
        self._servers: Any = self._data.get(client.servers_key) or {}
        if not isinstance(self._servers, dict):
            raise self._unreadable(f"has a `{client.servers_key}` that is not an object")

    @property
    def entry(self) -> Any:
        return self._servers.get(SERVER_NAME)

    def with_entry(self, wanted: Entry) -> bytes:
        """In an entry of ours, what the person or the client added stays."""
        text = self._text
        if is_ours(self.entry):
            for key, value in wanted.items():
                if self.entry.get(key) != value:
                    text = jsonc_edit.set_member(text, (*self._place, key), value)
            return self._checked(text, self.entry | wanted)
        return self._checked(jsonc_edit.set_member(text, self._place, wanted), wanted)

    def without_entry(self) -> bytes:
        return self._checked(jsonc_edit.remove_member(self._text, self._place), None)

    def _checked(self, text: str, entry: Entry | None) -> bytes:
        keep_bom = self.client.accepts_bom and (self.content or b"").startswith(codecs.BOM_UTF8)
        content = text.encode("utf-8-sig" if keep_bom else "utf-8")
        edited = ConfigFile(self.client, self.path, content)
        if edited.entry != entry or edited._all_but_our_entry() != self._all_but_our_entry():
            raise ClientConfigError(
                f"{self.path} could not be edited without changing something else in it.",
                "It was left alone. Add or remove the entry by hand.",
            )
        return content

    def _all_but_our_entry(self) -> object:
        others = {name: server for name, server in self._servers.items() if name != SERVER_NAME}
        return {**self._data, self.client.servers_key: others}

    def _unreadable(self, reason: str) -> ClientConfigError:
        return ClientConfigError(
            f"{self.path} {reason}.", "It was left alone. Correct it, then try again."
        )
