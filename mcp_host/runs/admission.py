"""Decides which run answers a call: one under way, one from history, or a new one."""

import asyncio
import secrets
import time
from dataclasses import dataclass
from weakref import WeakValueDictionary

from mcp_host.config.live_settings import LiveSettings
from mcp_host.limits import MAX_RUNS, too_busy
from mcp_host.models.caller import Caller
from mcp_host.models.modes import MODES
from mcp_host.models.question import Question, valid_unicode
from mcp_host.models.run import Outcome, Run
from mcp_host.runs import reuse
from mcp_host.runs.budget import has_budget, require_budget
from mcp_host.runs.outcomes import quitting_error
from mcp_host.runs.registry import Registry
from mcp_host.store.journal import Journal
from mcp_host.upstream.gateway import Grant


@dataclass(frozen=True, eq=False)
class Call:
    """One call to `Core.ask`. It is compared by identity, to track who still waits."""

    question: Question
    fingerprint: str
    grant: Grant
    caller: Caller
    fresh: bool


class Admission:
    """Gives each call an earlier run if one will do, or starts one within the budget."""

    def __init__(self, settings: LiveSettings, journal: Journal, registry: Registry) -> None:
        self._settings, self._journal, self._registry = settings, journal, registry
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._starting = 0

    async def find_or_start(self, call: Call) -> tuple[Run, bool]:
        """Return the call's run, and whether it is new."""
        # Identical calls are admitted one at a time. Under a budget, all calls are.
        lock_name = "" if has_budget(self._settings.current) else call.fingerprint
        async with self._locks.setdefault(lock_name, asyncio.Lock()):
            while not self._registry.is_closing:
                if earlier := await self._join_earlier(call):
                    return earlier, False
                if run := await self._start(call):
                    return run, True
        raise quitting_error()

    async def _join_earlier(self, call: Call) -> Run | None:
        run, settings = await self._latest(call.fingerprint), call.grant.configuration.settings
        if not run or not reuse.can_reuse(run, call.question, settings, fresh=call.fresh):
            return None
        await self._registry.join(run, call)
        if run.stop_requested:  # a process asked for that and then ended; the run is wanted again
            await self._journal.signal(run.id, "stop_requested", on=False)
        return run

    async def _latest(self, fingerprint: str) -> Run | None:
        if live := self._registry.find_identical(fingerprint):
            return live.run
        run = await self._journal.latest(fingerprint)
        if run and run.outcome is Outcome.RUNNING and not await self._registry.find_or_resume(run):
            return await self._journal.get(run.id)  # it may just have been found interrupted
        return run

    async def _start(self, call: Call) -> Run | None:
        """Start a run. Return None if another process has just started an identical one."""
        registry, question = self._registry, call.question
        followed = [live.run for live in registry.live.values()]
        await require_budget(self._journal, self._settings.current, followed)
        if len(registry.live) + self._starting >= MAX_RUNS:
            raise too_busy(f"{MAX_RUNS} questions")
        registry.owner.acquire()
        run = Run(
            id=f"run_{secrets.token_hex(6)}",
            mode=question.mode,
            client=call.caller.id,
            question=valid_unicode(question.text),
            request=question,
            started_at=time.time(),
            fingerprint=call.fingerprint,
            expected_usd=MODES[question.mode].expected_usd,
            private=not call.grant.configuration.settings.keep_text,
            owner=registry.owner.name,
            account=call.grant.account,
        )
        self._starting += 1
        try:
            if not await self._journal.begin(run):
                return None
        finally:
            self._starting -= 1
        registry.execute(run, question, call.grant, call)
        return run
