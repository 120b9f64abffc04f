"""What real calls have shown that a free check cannot see. It outlasts a restart."""

import hashlib
import json
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from mcp_host import errors
from mcp_host.engine import Grant
from mcp_host.files import write_atomically
from mcp_host.health.status import Check

_FORGOTTEN_AFTER = timedelta(minutes=30)  # but an empty account does not fill by itself


class CallRecord:
    """With no folder, it is kept in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.fault: Check | None = None
        self._file = folder and folder / "call-fault.json"
        self._account = ""
        self._is_unsaved = False

    def recall(self, grant: Grant | None) -> None:
        """Take up what any process has learnt about this key at this address."""
        account = _account(grant)
        if account != self._account or (self._file and not self._is_unsaved):
            self._account, self.fault, self._is_unsaved = account, self._read(account), False
        if self.fault and not self._lacks_credit:
            age = datetime.now().astimezone() - self.fault.checked_at
            if abs(age) > _FORGOTTEN_AFTER:
                self.fault = None

    def note(self, grant: Grant | None, fault: Check | None, *, proves_credit: bool) -> None:
        """`fault` is None after a call that went well."""
        self.recall(grant)
        if fault == self.fault or (self._lacks_credit and not proves_credit):
            return
        self.fault = fault
        if self._file:
            stored = {"account": self._account, "fault": fault and fault.as_json()}
            try:
                write_atomically(self._file, json.dumps(stored).encode())
                self._is_unsaved = False
            except OSError:
                self._is_unsaved = True

    @property
    def _lacks_credit(self) -> bool:
        return self.fault is not None and self.fault.code == errors.NoCredit.code

    def _read(self, account: str) -> Check | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            if self._file and (stored := json.loads(self._file.read_bytes()))["account"] == account:
                return Check.from_json(stored["fault"])
        return None


def _account(grant: Grant | None) -> str:
    if grant is None:
        return ""
    identity = f"{grant.configuration.settings.base_url} {grant.key}"
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
