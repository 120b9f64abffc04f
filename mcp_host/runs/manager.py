"""What a caller can do with runs: ask, wait for one, hang up on it, or cancel it."""

import asyncio
import math
from contextlib import suppress
from dataclasses import dataclass, replace

from mcp_host.errors import TrayError
from mcp_host.models.modes import mode_info
from mcp_host.models.question import Question, Report
from mcp_host.models.run import Outcome, Run
from mcp_host.runs import reuse
from mcp_host.runs.admission import Admission, Call
from mcp_host.runs.live_run import LiveRun
from mcp_host.runs.registry import PERMANENT_CALLER, Registry
from mcp_host.store.journal import Journal
from mcp_host.upstream.gateway import Gateway

_FOREIGN_POLL_SECONDS = 0.25
_STOP_WAIT_SECONDS = 20


@dataclass(frozen=True)
class Delivery:
    run: Run
    activity: str = ""  # while it is still running
    from_history: bool = False


class Runs:
    def __init__(self, engine: Gateway, journal: Journal, registry: Registry) -> None:
        self.live = registry.live
        self._engine, self._journal, self._registry = engine, journal, registry
        self._admission = Admission(engine, journal, registry)

    async def ask(
        self, question: Question, client: str, report: Report, *, fresh: bool, wait_seconds: float
    ) -> Delivery:
        """The run comes back unfinished after `wait_seconds`. Cancelling this is a hang-up."""
        deadline = _deadline(wait_seconds)
        grant = await self._engine.grant()
        tenant = grant.account if self._engine.sources.embedded else ""
        fingerprint = reuse.fingerprint(question, grant.configuration.settings, tenant)
        call = Call(question, fingerprint, grant, client, fresh)
        # Joining a run that is being stopped would get this caller cancelled too.
        if (live := self._registry.identical(fingerprint)) and live.is_stopping:
            await asyncio.wait(
                [live.task], timeout=min(wait_seconds or math.inf, _STOP_WAIT_SECONDS)
            )
        finding = self._registry.chore(self._admission.find_or_start(call))
        try:
            run, is_new = await asyncio.shield(finding)
            delivery = await self._wait(run, report, deadline)
        except asyncio.CancelledError:
            if not self._registry.is_server_stopping:
                self._registry.chore(self._hang_up(finding, call))
            raise
        if not is_new and delivery.run.answer:
            await self._journal.count_reuse(delivery.run, client)
        return replace(delivery, from_history=run.outcome is not Outcome.RUNNING)

    async def result(self, run_id: str, report: Report, wait_seconds: float) -> Delivery:
        run = await self._registry.get(run_id)
        await self._registry.join(run, PERMANENT_CALLER)
        return await self._wait(run, report, _deadline(wait_seconds))

    async def cancel(self, run_id: str) -> Run:
        """The run as it then stands, which may be with its answer."""
        run = await self._registry.get(run_id)
        if run.outcome is not Outcome.RUNNING:
            return run
        await self._journal.signal(run.id, "stop_requested")  # heard by whoever follows it
        if live := await self._registry.follower(run):
            live.stop()
        return (await self._wait(run, lambda _: None, _deadline(_STOP_WAIT_SECONDS))).run

    async def collected(self, run: Run) -> None:
        if run.outcome is not Outcome.RUNNING and not run.collected:
            await self._journal.mark_collected(run)

    async def _hang_up(self, finding: asyncio.Task[tuple[Run, bool]], call: Call) -> None:
        with suppress(TrayError):
            run, _ = await finding
            if not mode_info(run.mode).survives_hang_up and (live := self.live.get(run.id)):
                live.callers.discard(call)
                stored = await self._journal.get(run.id)
                if not live.callers and not (stored and stored.awaited_elsewhere):
                    live.stop()
                    if live.run.upstream_id:  # in case we end before the cancel has had its turn
                        await self._journal.signal(run.id, "stop_requested")

    async def _wait(self, run: Run, report: Report, deadline: float | None) -> Delivery:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                while run.outcome is Outcome.RUNNING:
                    if live := await self._registry.follower(run):
                        return Delivery(await _listen(live, report))
                    if (run := await self._registry.get(run.id)).outcome is Outcome.RUNNING:
                        await asyncio.sleep(_FOREIGN_POLL_SECONDS)
        live = self.live.get(run.id)
        return Delivery(run, live.activity if live else "")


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
