"""What connecting a client would do, which can be shown before it is done."""

from dataclasses import dataclass, field
from dataclasses import replace as altered
from pathlib import Path
from typing import Self

from mcp_host.clients.catalog import SERVER_NAME, ClientApp
from mcp_host.clients.config_file import ConfigFile
from mcp_host.clients.editing import Content, read_content, require_writable
from mcp_host.clients.entry import (
    Address,
    Entry,
    bridge_entry,
    http_entry,
    is_ours,
    server_address,
    uses_http,
)
from mcp_host.clients.known import files_of
from mcp_host.clients.old_servers import old_servers
from mcp_host.clients.places import Computer
from mcp_host.clients.records import record_of
from mcp_host.errors import EntryConflict
from mcp_host.redaction import redact


@dataclass(frozen=True)
class Plan:
    client: ClientApp
    files: tuple[Path, ...]
    chosen_file: str  # empty for the usual ones
    address: Address | None  # None for the bridge
    replace: bool = False
    moved_key: str | None = field(default=None, repr=False)  # its servers make way for ours

    @classmethod
    def make(
        cls,
        client: ClientApp,
        *,
        http: bool | None = None,
        replace: bool = False,
        file: Path | None = None,
        computer: Computer | None = None,
    ) -> Self:
        """With `http` None, a client stays with the transport that it has."""
        record = record_of(client.id)
        files, chosen = files_of(client, computer), record.file
        if file:
            files = [file.expanduser().absolute()]
            chosen = "" if files == client.files(computer or Computer()) else str(files[0])
        if http is None:
            entries = [ConfigFile(client, path, read_content(path)).entry for path in files]
            had_http = any(map(uses_http, entries)) if any(map(is_ours, entries)) else record.http
            http = had_http and client.http is not None
        return cls(client, tuple(files), chosen, server_address() if http else None, replace)

    @property
    def http(self) -> bool:
        return self.address is not None

    def check(self) -> None:
        """Raises what carrying it out would, so that of two files neither is changed alone."""
        for path in self.files:
            content = read_content(path)
            if self.apply(path, content) != content:
                require_writable(path)

    def apply(self, path: Path, content: Content) -> Content:
        return self._edited(ConfigFile(self.client, path, content)).content

    def preview(self) -> str:
        """Our own lines only: those around them may hold other servers' secrets."""
        self.check()
        return redact("\n\n".join(map(self._preview, self.files)))

    def _preview(self, path: Path) -> str:
        file = ConfigFile(self.client, path, read_content(path))
        edited = self._edited(file)
        if edited.content == file.content:
            return f"{path} needs no change."
        kept = dict(edited.all_servers())
        gone = [
            place[-1]
            for place, server in file.all_servers()
            if server != kept.get(place) and server is not None and not is_ours(server)
        ]
        masked = altered(self, address=self.address and Address(self.address.url, "***"))
        alone = ConfigFile(self.client, path, None).with_entry(masked._wanted(path)).content or b""
        verb = "updated in" if is_ours(file.entry) else "added to"
        lines = [
            *(["The key would move to the system keyring."] if self.moved_key and gone else []),
            *(f"The server {name} would be removed." for name in gone),
            f"This would be {verb} {path}{' (a new file)' if file.content is None else ''}:",
            alone.decode(errors="replace").rstrip(),
        ]
        return "\n".join(lines)

    def _wanted(self, path: Path) -> Entry:
        if self.address:
            return http_entry(self.client, path, self.address)
        return bridge_entry(self.client)

    def _edited(self, file: ConfigFile) -> ConfigFile:
        wanted = self._wanted(file.path)
        for old in old_servers(file):
            if old.key == self.moved_key:
                file = file.without(old.place)
        if file.entry is not None and not is_ours(file.entry) and not self.replace:
            remedy = "Choose Replace (or add --replace) to use this app instead."
            if any(old.name == SERVER_NAME for old in old_servers(file)):
                remedy = "Choose Move key (or add --move-key) to use this app, with that key."
            raise EntryConflict(
                f"{self.client.name} already has another server named {SERVER_NAME}.",
                f"Nothing was changed. {remedy}",
            )
        return file.with_entry(wanted)
