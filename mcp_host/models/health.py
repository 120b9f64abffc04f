"""The result of each check, and the one status that they add up to."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from mcp_host import errors


class Status(StrEnum):
    """How well something works, from best to worst."""

    WORKING = "WORKING"
    TRANSIENT = "TRANSIENT"
    DEGRADED = "DEGRADED"
    UNREACHABLE = "UNREACHABLE"
    BROKEN = "BROKEN"

    @property
    def is_healthy(self) -> bool:
        return self in (Status.WORKING, Status.TRANSIENT)

    @property
    def stops_answers(self) -> bool:
        return self in (Status.UNREACHABLE, Status.BROKEN)

    @property
    def exit_code(self) -> int:
        return 0 if self.is_healthy else 3 if self.stops_answers else 2


class Subject(StrEnum):
    """What is checked. A fault in an earlier one may be the cause of a fault in a later one."""

    TASKS = "tasks"  # present only while a background task is failing
    SETTINGS = "settings"
    KEYRING = "keyring"
    KEY = "key"
    ROUTE = "route"
    API = "api"
    SERVER = "server"
    CLIENTS = "clients"
    HISTORY = "history"
    BUDGET = "budget"


@dataclass(frozen=True)
class Check:
    """The result of checking one subject."""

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

    @classmethod
    def recovered(cls, name: Subject, error: errors.TrayError) -> Self:
        return cls(name, Status.TRANSIENT, f"{error.what} A second try worked.", code=error.code)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        return cls(
            Subject(stored["name"]),
            Status(stored["status"]),
            stored["detail"],
            stored["remedy"],
            stored["code"],
            datetime.fromisoformat(stored["checked_at"]),
        )

    def as_json(self) -> dict[str, object]:
        return {**asdict(self), "checked_at": self.checked_at.isoformat(timespec="seconds")}

    @property
    def severity(self) -> int:
        return list(Status).index(self.status)


def _status_after(error: errors.TrayError) -> Status:
    if isinstance(error, errors.Unreachable | errors.UnexpectedReply):
        return Status.UNREACHABLE
    lesser = (
        errors.RateLimited
        | errors.LevelUnavailable
        | errors.HistoryUnavailable
        | errors.ClientConfigError
    )
    return Status.DEGRADED if isinstance(error, errors.Unanswered | lesser) else Status.BROKEN


@dataclass(frozen=True)
class Health:
    """The latest result of every check. The worst one is its `cause`."""

    checks: tuple[Check, ...]

    @property
    def cause(self) -> Check:
        return max(self.checks, key=lambda check: check.severity)

    @property
    def status(self) -> Status:
        return self.cause.status

    @property
    def findings(self) -> list[Check]:
        """The checks, with each fault listed once, and under the subject that is at fault."""
        before = (None, *self.checks)
        found = {
            check.name: check
            for earlier, check in zip(before, self.checks, strict=False)
            if not (earlier and check.code and earlier.detail == check.detail)
        }
        if (api := found.get(Subject.API)) and api.code == errors.KeyRejected.code:
            found[Subject.KEY] = replace(found.pop(Subject.API), name=Subject.KEY)
        return list(found.values())

    def as_json(self) -> dict[str, object]:
        return {"status": self.status, "checks": [check.as_json() for check in self.checks]}
