from typing import ClassVar

from keyring.backend import KeyringBackend


class MemoryKeyring(KeyringBackend):
    priority = 1
    entries: ClassVar[dict] = {}

    def get_password(self, service, username):
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password

    def delete_password(self, service, username):
        del self.entries[service, username]


def secrets_in(entries):
    """The entries, without the record of approvals."""
    return {entry: value for entry, value in entries.items() if entry[1] != "approvals"}
