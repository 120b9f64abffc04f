"""A run that this process follows, from its request to its saved end."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from mcp_host.engine import Engine, Grant
from mcp_host.errors import RunCancelled, RunInterrupted, ServerStopped, TrayError, as_tray_error
from mcp_host.store.journal import Journal
from mcp_host.store.run import CostKind, Failure, Outcome, Run
from mcp_host.upstream.models import Answer, Question, Report, Usage
from mcp_host.upstream.trace import Trace

log = logging.getLogger(__name__)

_RUN_ID_WAIT_SECONDS = 3
_SIGNAL_POLL_SECONDS = 1


def interrupted() -> RunInterrupted:
    return RunInterrupted(
        "Perplexity Tray ended during this run, before there was an id to pick it up by. "
        "It may have been billed, and was not sent again.",
        "Repeat the call to start a new run.",
    )


def ended(run: Run, outcome: Answer | TrayError, bills: list[Usage]) -> Run:
    known = [bill.cost_usd for bill in bills if bill.cost_usd is not None]
    kind = CostKind.ESTIMATED if any(bill.estimated for bill in bills) else CostKind.REPORTED
    run = replace(
        run,
        finished_at=time.time(),
        input_tokens=sum(bill.input_tokens for bill in bills),
        output_tokens=sum(bill.output_tokens for bill in bills),
        cost_usd=sum(known) if known or not bills else None,
        cost_kind=CostKind.UNKNOWN if len(known) < len(bills) else kind if bills else CostKind.FREE,
    )
    if isinstance(outcome, Answer):
        answer = replace(outcome, notes=(*run.notes, *outcome.notes))
        state = Outcome.ANSWERED if answer.complete else Outcome.INCOMPLETE
        return replace(run, outcome=state, answer=answer)
    failure = Failure(outcome.code, outcome.what, outcome.remedy, outcome.retry_can_help)
    state = Outcome.CANCELLED if isinstance(outcome, RunCancelled) else Outcome.FAILED
    return replace(run, outcome=state, failure=failure)


class LiveRun:
    """With no grant, `run` is an earlier process's, and is picked up by its upstream id."""

    def __init__(
        self,
        run: Run,
        question: Question,
        grant: Grant | None,
        engine: Engine,
        journal: Journal,
        on_change: Callable[["LiveRun"], None],
    ) -> None:
        self.run = run
        self.activity = "Waiting for Perplexity"
        self.error: TrayError | None = None
        self.callers: set[object] = set()  # who still wants the answer
        self.listeners: list[Report] = []
        self.is_over = False
        self._question, self._grant = question, grant
        self._engine, self._journal, self._on_change = engine, journal, on_change
        self._trace = Trace(
            self._report,
            self._store_run_id,
            run.upstream_id,
            bills=[Usage()] if run.upstream_id else [],
            notes=list(run.notes),
            fell_back=not run.reusable,
        )
        self.is_stopping = False
        self._work = asyncio.create_task(self._answer())
        self.task = asyncio.create_task(self._see_through())

    @property
    def grant(self) -> Grant | None:
        return self._grant

    @property
    def setbacks(self) -> list[TrayError]:
        return self._trace.setbacks

    async def stop(self) -> None:
        """Stop it at Perplexity too. If it turns out to have finished, its answer is kept."""
        if not self.is_stopping:
            self.is_stopping = True
            await self._interrupt()
        await asyncio.shield(self.task)

    async def leave(self) -> None:
        """Stop following it. A background run goes on, for a later start to pick up."""
        if not self.is_stopping:
            await self._interrupt()
        await asyncio.shield(self.task)

    async def _interrupt(self) -> None:
        # Without its id, a run that was just created could be neither stopped nor collected.
        deadline = time.monotonic() + _RUN_ID_WAIT_SECONDS
        while self._trace.awaiting_run_id and self._trace.bills and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        self._work.cancel()

    async def _answer(self) -> Answer:
        self._grant = self._grant or await self._engine.grant()
        return await self._engine.answer(self._grant, self._question, self._trace)

    async def _outcome(self) -> Answer:
        while not self._work.done():
            await asyncio.wait([self._work], timeout=_SIGNAL_POLL_SECONDS)
            if not self._work.done() and not self.is_stopping and await self._stop_was_requested():
                self.is_stopping = True
                await self._interrupt()
        if not self._work.cancelled():
            return self._work.result()
        if not self.is_stopping:
            if self._trace.run_id:
                raise ServerStopped("Perplexity Tray is quitting.", "Start it again.")
            raise interrupted()
        if run_id := self._trace.run_id:
            if not await self._engine.stop_run(self._grant or await self._engine.grant(), run_id):
                return await self._answer()
            self._trace.run_id = ""
        raise RunCancelled("The run was cancelled.", "Ask again if the answer is still wanted.")

    async def _stop_was_requested(self) -> bool:
        stored = await self._journal.get(self.run.id)
        return bool(stored and stored.stop_requested)

    async def _see_through(self) -> None:
        outcome: Answer | TrayError
        try:
            outcome = await self._outcome()
        except Exception as error:
            if not isinstance(error, TrayError):
                log.exception("A run failed unexpectedly.")
            outcome = self.error = as_tray_error(error)
        self._note_progress()
        if self.error and self._trace.run_id:  # it goes on at Perplexity, out of our reach for now
            self.run = replace(self.run, owner="")
            await self._journal.update(self.run)
        else:
            self.run = ended(self.run, outcome, self._trace.bills)
            await self._journal.finish(self.run)
        self.is_over = True
        self._on_change(self)

    def _note_progress(self) -> None:
        trace = self._trace
        self.run = replace(
            self.run,
            upstream_id=trace.run_id or self.run.upstream_id,
            notes=tuple(trace.notes),
            reusable=not trace.fell_back,
        )

    async def _store_run_id(self) -> None:
        self._note_progress()
        await self._journal.update(self.run)

    def _report(self, activity: str) -> None:
        if activity != self.activity:
            self.activity = activity
            for listener in self.listeners:
                listener(activity)
            self._on_change(self)
