"""Gives each call a run: one under way, one from history, or a new one."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mcp_host.engine import Engine, Grant
from mcp_host.errors import TrayError, UnknownRun
from mcp_host.runs import reuse
from mcp_host.runs.budget import EXPECTED_USD, require_budget
from mcp_host.runs.live_run import LiveRun, ended, interrupted, quitting
from mcp_host.runs.owners import Owner
from mcp_host.store.journal import Journal
from mcp_host.store.run import Outcome, Run
from mcp_host.upstream.models import Message, Mode, Question, Report, Usage
from mcp_host.upstream.wire import whole_characters

T = TypeVar("T")

_FOREIGN_POLL_SECONDS = 0.25
_STOP_WAIT_SECONDS = 20
_CLOSE_SECONDS = 4
_FOR_GOOD = object()  # a caller who never hangs up


@dataclass(frozen=True)
class Delivery:
    run: Run
    activity: str = ""  # while it is still running
    from_history: bool = False


class Runs:
    def __init__(
        self, engine: Engine, journal: Journal, owner: Owner, on_change: Callable[[LiveRun], None]
    ) -> None:
        self.live: dict[str, LiveRun] = {}
        self._engine, self._journal, self._owner = engine, journal, owner
        self._on_change = on_change
        self._deciding = asyncio.Lock()
        self._chores: set[asyncio.Task[Any]] = set()
        self._closing = False

    async def ask(
        self, question: Question, client: str, report: Report, *, fresh: bool, wait_seconds: float
    ) -> Delivery:
        """The run comes back unfinished after `wait_seconds`. Cancelling this is a hang-up."""
        deadline, caller = _deadline(wait_seconds), object()
        grant = await self._engine.grant()
        tenant = grant.account if self._engine.sources.embedded else ""
        identity = reuse.fingerprint(question, grant.configuration.settings, tenant)
        # Joining a run that is being stopped would get this caller cancelled too.
        if stopping := [
            live
            for live in self.live.values()
            if live.run.fingerprint == identity and live.is_stopping
        ]:
            await asyncio.wait(
                [stopping[0].task], timeout=min(wait_seconds or math.inf, _STOP_WAIT_SECONDS)
            )
        finding = self._chore(self._find_or_start(grant, question, identity, client, fresh, caller))
        try:
            run, is_new = await asyncio.shield(finding)
            delivery = await self._wait(run, report, deadline)
        except asyncio.CancelledError:
            self._chore(self._hang_up(finding, caller))
            raise
        if not is_new and delivery.run.answer:
            await self._journal.count_reuse(delivery.run, client)
        return replace(delivery, from_history=run.outcome is not Outcome.RUNNING)

    async def result(self, run_id: str, report: Report, wait_seconds: float) -> Delivery:
        run = await self._get(run_id)
        await self._join(run, _FOR_GOOD)
        return await self._wait(run, report, _deadline(wait_seconds))

    async def cancel(self, run_id: str) -> Run:
        """The run as it then stands, which may be with its answer."""
        run = await self._get(run_id)
        if run.outcome is not Outcome.RUNNING:
            return run
        await self._journal.signal(run.id, "stop_requested")  # heard by whoever follows it
        if live := await self._follower(run):
            live.stop()
        return (await self._wait(run, lambda _: None, _deadline(_STOP_WAIT_SECONDS))).run

    async def collected(self, run: Run) -> None:
        if run.outcome is not Outcome.RUNNING and not run.collected:
            await self._journal.mark_collected(run)

    async def pick_up_orphans(self) -> None:
        for run in await self._journal.running():
            await self._follower(run)

    def keep_all(self) -> None:
        """The callers are about to be cut off through no wish of theirs."""
        for live in self.live.values():
            live.callers.add(_FOR_GOOD)

    async def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        if self._chores:
            await asyncio.wait(self._chores, timeout=_CLOSE_SECONDS)
        for live in self.live.values():
            live.leave()
        if self.live:
            await asyncio.wait([live.task for live in self.live.values()], timeout=_CLOSE_SECONDS)
            await asyncio.sleep(0.1)  # for their callers to hear what became of them
        self._owner.withdraw()

    def _chore(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that must reach its end even if the call that caused it does not."""
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task

    async def _get(self, run_id: str) -> Run:
        if run := self.live[run_id].run if run_id in self.live else await self._journal.get(run_id):
            return run
        raise UnknownRun(
            "There is no run with that id. It may have been deleted.",
            "Check the id, or look for the answer with perplexity_history.",
        )

    async def _find_or_start(
        self,
        grant: Grant,
        question: Question,
        identity: str,
        client: str,
        fresh: bool,
        caller: object,
    ) -> tuple[Run, bool]:
        settings = grant.configuration.settings
        async with self._deciding:
            while True:
                if self._closing:
                    raise quitting()
                earlier = await self._latest(identity)
                if earlier and reuse.serves(earlier, question, settings, fresh=fresh):
                    await self._join(earlier, caller)
                    if earlier.stop_requested:  # by a process that then ended; now it is wanted
                        await self._journal.signal(earlier.id, "stop_requested", on=False)
                    return earlier, False
                await require_budget(
                    self._journal, self._engine.settings, [live.run for live in self.live.values()]
                )
                self._owner.announce()
                run = Run(
                    id=f"run_{secrets.token_hex(6)}",
                    mode=question.mode,
                    client=client,
                    question=whole_characters(question.text),
                    started_at=time.time(),
                    fingerprint=identity,
                    expected_usd=EXPECTED_USD[question.mode],
                    private=not settings.keep_text,
                    owner=self._owner.name,
                    account=grant.account,
                )
                if await self._journal.begin(run):
                    self._follow(run, question, grant).callers.add(caller)
                    return run, True

    async def _latest(self, identity: str) -> Run | None:
        for live in self.live.values():
            if live.run.fingerprint == identity:
                return live.run
        run = await self._journal.latest(identity)
        if run and run.outcome is Outcome.RUNNING and not await self._follower(run):
            return await self._journal.get(run.id)  # it may just have been found interrupted
        return run

    async def _join(self, run: Run, caller: object) -> None:
        if live := self.live.get(run.id):
            live.callers.add(caller)
        elif run.outcome is Outcome.RUNNING:
            await self._journal.signal(run.id, "awaited_elsewhere")

    async def _hang_up(self, finding: asyncio.Task[tuple[Run, bool]], caller: object) -> None:
        with suppress(TrayError):
            run, _ = await finding
            # Research goes on, because a client's timeout looks just like its Stop button.
            if run.mode is not Mode.RESEARCH and (live := self.live.get(run.id)):
                live.callers.discard(caller)
                stored = await self._journal.get(run.id)
                if not live.callers and not (stored and stored.awaited_elsewhere):
                    live.stop()
                    if live.run.upstream_id:  # in case we end before the cancel has had its turn
                        await self._journal.signal(run.id, "stop_requested")

    async def _wait(self, run: Run, report: Report, deadline: float | None) -> Delivery:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while run.outcome is Outcome.RUNNING:
                    if live := await self._follower(run):
                        return Delivery(await _listen(live, report))
                    if (run := await self._get(run.id)).outcome is Outcome.RUNNING:
                        await asyncio.sleep(_FOREIGN_POLL_SECONDS)
        live = self.live.get(run.id)
        return Delivery(run, live.activity if live else "")

    async def _follower(self, run: Run) -> LiveRun | None:
        """What follows the run here. If nobody anywhere does, it is picked up."""
        if run.id not in self.live and not self._closing and self._owner.is_gone(run.owner):
            await asyncio.shield(self._chore(self._adopt(run)))
        return self.live.get(run.id)

    async def _adopt(self, orphan: Run) -> None:
        self._owner.announce()
        if not await self._journal.take_over(orphan, self._owner.name):
            return
        run = await self._get(orphan.id)  # its owner may have stored the id just before it died
        if run.id in self.live or run.outcome is not Outcome.RUNNING:
            return
        run = replace(run, owner=self._owner.name)
        if run.upstream_id:
            question = Question(run.mode, (Message("user", run.question or ""),))
            self._follow(run, question, None).callers.add(_FOR_GOOD)
        else:
            await self._journal.finish(ended(run, interrupted(), [Usage()]))

    def _follow(self, run: Run, question: Question, grant: Grant | None) -> LiveRun:
        live = LiveRun(run, question, grant, self._engine, self._journal, self._changed)
        self.live[run.id] = live
        self._on_change(live)
        return live

    def _changed(self, live: LiveRun) -> None:
        if live.is_over and self.live.get(live.run.id) is live:
            del self.live[live.run.id]
        self._on_change(live)


def _deadline(wait_seconds: float) -> float | None:
    return asyncio.get_running_loop().time() + wait_seconds if wait_seconds else None


async def _listen(live: LiveRun, report: Report) -> Run:
    report(live.activity)
    live.listeners.append(report)
    try:
        await asyncio.shield(live.task)
    finally:
        live.listeners.remove(report)
    return _last_word(live)


def _last_word(live: LiveRun) -> Run:
    if live.error and live.run.outcome is Outcome.RUNNING:
        raise live.error.reworded(
            f"{live.error.what} The run itself goes on at Perplexity.",
            f'Collect it later with perplexity_result, id "{live.run.id}". {live.error.remedy}',
        )
    return live.run
