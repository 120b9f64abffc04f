"""The runs that this process follows, those that it picks up from a dead one included."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any, TypeVar

from mcp_host.errors import UnknownRun
from mcp_host.models.question import Message, Question, Usage
from mcp_host.models.run import Outcome, Run
from mcp_host.runs.live_run import LiveRun
from mcp_host.runs.outcomes import ended, interrupted
from mcp_host.runs.owner_lock import OwnerLock
from mcp_host.store.journal import Journal
from mcp_host.upstream.gateway import Gateway, Grant

T = TypeVar("T")

PERMANENT_CALLER = object()  # a caller who never hangs up
_CLOSE_SECONDS = 4


class Registry:
    def __init__(
        self,
        engine: Gateway,
        journal: Journal,
        owner: OwnerLock,
        on_change: Callable[[LiveRun], None],
    ) -> None:
        self.live: dict[str, LiveRun] = {}
        self.owner = owner
        self.is_closing = False
        self.is_server_stopping = False  # while callers are being cut off through no wish of theirs
        self._engine, self._journal = engine, journal
        self._on_change = on_change
        self._chores: set[asyncio.Task[Any]] = set()

    async def get(self, run_id: str) -> Run:
        if run := self.live[run_id].run if run_id in self.live else await self._journal.get(run_id):
            return run
        raise UnknownRun(
            "There is no run with that id. It may have been deleted.",
            "Check the id, or look for the answer with perplexity_history.",
        )

    def identical(self, fingerprint: str) -> LiveRun | None:
        matches = (live for live in self.live.values() if live.run.fingerprint == fingerprint)
        return next(matches, None)

    def follow(self, run: Run, question: Question, grant: Grant | None, caller: object) -> None:
        live = LiveRun(run, question, grant, self._engine, self._journal, self._changed)
        live.callers.add(caller)
        self.live[run.id] = live
        self._on_change(live)

    async def join(self, run: Run, caller: object) -> None:
        if live := self.live.get(run.id):
            live.callers.add(caller)
        elif run.outcome is Outcome.RUNNING:
            await self._journal.signal(run.id, "awaited_elsewhere")

    async def follower(self, run: Run) -> LiveRun | None:
        """What follows the run here. If nobody anywhere does, it is picked up."""
        if run.id not in self.live and not self.is_closing and self.owner.is_gone(run.owner):
            await asyncio.shield(self.chore(self._adopt(run)))
        return self.live.get(run.id)

    async def pick_up_orphans(self) -> None:
        for run in await self._journal.running():
            await self.follower(run)

    def chore(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that must reach its end even if the call that caused it does not."""
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task

    async def close(self) -> None:
        if self.is_closing:
            return
        self.is_closing = True
        if self._chores:
            await asyncio.wait(self._chores, timeout=_CLOSE_SECONDS)
        for live in self.live.values():
            live.leave()
        if self.live:
            await asyncio.wait([live.task for live in self.live.values()], timeout=_CLOSE_SECONDS)
            await asyncio.sleep(0.1)  # for their callers to hear what became of them
        self.owner.withdraw()

    async def _adopt(self, orphan: Run) -> None:
        self.owner.announce()
        if not await self._journal.take_over(orphan, self.owner.name):
            return
        run = await self.get(orphan.id)  # its owner may have stored the id just before it died
        if run.id in self.live or run.outcome is not Outcome.RUNNING:
            return
        run = replace(run, owner=self.owner.name)
        if run.upstream_id:
            question = Question(run.mode, (Message("user", run.question or ""),))
            self.follow(run, question, None, PERMANENT_CALLER)
        else:
            await self._journal.finish(ended(run, interrupted(), [Usage()]))

    def _changed(self, live: LiveRun) -> None:
        if live.is_over and self.live.get(live.run.id) is live:
            del self.live[live.run.id]
        self._on_change(live)
