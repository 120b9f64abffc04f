"""The result of each check, and the one status that they add up to."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Self

from mcp_host import errors


class Status(StrEnum):
    """From best to worst."""

    WORKING = "WORKING"
    TRANSIENT = "TRANSIENT"
    DEGRADED = "DEGRADED"
    UNREACHABLE = "UNREACHABLE"
    BROKEN = "BROKEN"


class Subject(StrEnum):
    """What is checked. A fault in an earlier one may be the cause of a fault in a later one."""

    SETTINGS = "settings"
    KEY = "key"
    API = "api"
    SERVER = "server"
    HISTORY = "history"
    BUDGET = "budget"


@dataclass(frozen=True)
class Check:
    name: Subject
    status: Status
    detail: str
    remedy: str = ""
    code: str = ""
    checked_at: datetime = field(default_factory=lambda: datetime.now().astimezone())

    @classmethod
    def passed(cls, name: Subject, detail: str) -> Self:
        return cls(name, Status.WORKING, detail)

    @classmethod
    def failed(cls, name: Subject, error: errors.TrayError) -> Self:
        return cls(name, _status_after(error), error.what, error.remedy, error.code)


def _status_after(error: errors.TrayError) -> Status:
    if isinstance(error, errors.Unreachable | errors.UnexpectedReply):
        return Status.UNREACHABLE
    if isinstance(error, errors.Unanswered | errors.RateLimited | errors.HistoryUnavailable):
        return Status.DEGRADED
    return Status.BROKEN


@dataclass(frozen=True)
class Health:
    checks: tuple[Check, ...]

    @property
    def cause(self) -> Check:
        return max(self.checks, key=lambda check: list(Status).index(check.status))

    @property
    def status(self) -> Status:
        return self.cause.status

    def as_json(self) -> dict[str, object]:
        checks = [
            {**asdict(check), "checked_at": check.checked_at.isoformat(timespec="seconds")}
            for check in self.checks
        ]
        return {"status": self.status, "checks": checks}
