"""Keeps the latest result of each check, fed by free checks and by real calls."""

import asyncio
from collections.abc import Awaitable, Callable

from mcp_host import errors
from mcp_host.health.status import Check, Health, Status, Subject

_RECHECK_SECONDS = 15 * 60
_RECHECK_WHILE_UNREACHABLE_SECONDS = 30
# What a failed call says about the next one. Other failures may be about that question alone.
_TELLING_FAULTS = (
    errors.Unreachable,
    errors.UnexpectedReply,
    errors.KeyRejected,
    errors.NoCredit,
    errors.Forbidden,
    errors.RateLimited,
    errors.ServerFault,
    errors.EmptyAnswer,
)


class Monitor:
    def __init__(
        self, run_checks: Callable[[], Awaitable[list[Check]]], on_change: Callable[[], None]
    ) -> None:
        self._run_checks = run_checks
        self._on_change = on_change
        self._checked: dict[Subject, Check] = {}
        self._reported: dict[Subject, Check] = {}
        self._no_credit: Check | None = None
        self._checking: asyncio.Task[None] | None = None
        self._next_check: asyncio.TimerHandle | None = None

    @property
    def is_checking(self) -> bool:
        return self._checking is not None

    @property
    def health(self) -> Health | None:
        """None until the first round of checks has ended."""
        if not self._checked:
            return None
        checks = self._checked | self._reported
        if self._no_credit and Subject.API in checks:  # a free check cannot see an empty account
            checks[Subject.API] = self._no_credit
        return Health(tuple(checks[name] for name in Subject if name in checks))

    def check_soon(self) -> None:
        """Start a round of checks, in place of one that may be judging an old key or route."""
        self.stop()
        self._checking = asyncio.create_task(self._check())
        self._on_change()

    async def settled(self) -> Health:
        """The health once no round is under way. The first round is started if need be."""
        while True:
            if self._checking:
                await asyncio.wait([self._checking])
            elif health := self.health:
                return health
            else:
                self.check_soon()

    def stop(self) -> None:
        for pending in (self._checking, self._next_check):
            if pending:
                pending.cancel()
        self._checking = None

    def report(self, *checks: Check) -> None:
        """For a part of the app that knows its own state."""
        self._reported |= {check.name: check for check in checks}
        self._on_change()

    def key_changed(self) -> None:
        self._no_credit = None

    def call_succeeded(self, *, proves_credit: bool) -> None:
        if proves_credit:
            self._no_credit = None
        self._record_call(Check.passed(Subject.API, "The last question was answered."))

    def call_failed(self, error: errors.TrayError) -> None:
        if isinstance(error, errors.NoCredit):
            self._no_credit = Check.failed(Subject.API, error)
        if isinstance(error, _TELLING_FAULTS):
            self._record_call(Check.failed(Subject.API, error))

    def _record_call(self, check: Check) -> None:
        if Subject.API in self._checked:
            self._checked[Subject.API] = check
            self._plan_next_check()
            self._on_change()
        elif self._checked and not self._checking:
            self.check_soon()  # the call got further than the last check did

    async def _check(self) -> None:
        self._checked = {check.name: check for check in await self._run_checks()}
        self._checking = None
        self._plan_next_check()
        self._on_change()

    def _plan_next_check(self) -> None:
        if self._next_check:
            self._next_check.cancel()
        # Without a key there is nothing to watch, and a locked keyring would prompt each time.
        if api := self._checked.get(Subject.API):
            offline = api.status is Status.UNREACHABLE
            delay = _RECHECK_WHILE_UNREACHABLE_SECONDS if offline else _RECHECK_SECONDS
            self._next_check = asyncio.get_running_loop().call_later(delay, self.check_soon)
