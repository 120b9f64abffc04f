"""A run that this process follows, from its request to its saved end."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace

from mcp_host.errors import RunCancelled, TrayError, as_tray_error
from mcp_host.models.question import Answer, Question, Report, Usage
from mcp_host.models.run import Run
from mcp_host.runs.outcomes import ended, interrupted, quitting
from mcp_host.store.journal import Journal
from mcp_host.upstream.gateway import Gateway, Grant
from mcp_host.upstream.trace import Trace

log = logging.getLogger(__name__)

_RUN_ID_WAIT_SECONDS = 3
_SIGNAL_POLL_SECONDS = 1
_OTHER_ACCOUNT_SECONDS = 7 * 86_400  # how long a run waits for its own key to come back


class LiveRun:
    """With no grant, `run` is an earlier process's, and is picked up by its upstream id."""

    def __init__(
        self,
        run: Run,
        question: Question,
        grant: Grant | None,
        engine: Gateway,
        journal: Journal,
        on_change: Callable[["LiveRun"], None],
    ) -> None:
        self.run = run
        self.activity = "Waiting for Perplexity"
        self.error: TrayError | None = None
        self.callers: set[object] = set()  # who still wants the answer
        self.listeners: list[Report] = []
        self.is_over = False
        self.grant = grant
        self._question = question
        self._engine, self._journal, self._on_change = engine, journal, on_change
        self._trace = Trace(
            self._report,
            on_run_id=self._store_run_id,
            run_id=run.upstream_id,
            bills=[Usage()] if run.upstream_id else [],
            notes=list(run.notes),
            fell_back=not run.reusable,
        )
        self.is_stopping = False
        self._leave_by = math.inf
        self._woken = asyncio.Event()
        self.task = asyncio.create_task(self._see_through())

    @property
    def attempt_errors(self) -> list[TrayError]:
        return self._trace.attempt_errors

    def stop(self) -> None:
        """Stop it at Perplexity too. If it turns out to have finished, its answer is kept."""
        self.is_stopping = True
        self._woken.set()

    def leave(self) -> None:
        """Stop following it. A background run goes on, for a later start to pick up."""
        self._leave_by = time.monotonic() + _RUN_ID_WAIT_SECONDS
        self._woken.set()

    def _begin_work(self) -> asyncio.Task[Answer]:
        async def answer() -> Answer:
            grant = self.grant = self.grant or await self._engine.grant()
            is_recent = time.time() - self.run.started_at < _OTHER_ACCOUNT_SECONDS
            self._trace.of_another_account = grant.account != self.run.account and is_recent
            return await self._engine.answer(grant, self._question, self._trace)

        work = asyncio.create_task(answer())
        work.add_done_callback(lambda _: self._woken.set())
        return work

    async def _outcome(self) -> Answer:
        work = await self._watch(self._begin_work())
        if not work.cancelled():
            return work.result()
        if not self.is_stopping:
            raise quitting() if self._trace.run_id else interrupted()
        if self._trace.run_id and not await self._stop_upstream():
            return await self._outcome()
        self._trace.run_id = ""
        raise RunCancelled("The run was cancelled.", "Ask again if the answer is still wanted.")

    async def _watch(self, work: asyncio.Task[Answer]) -> asyncio.Task[Answer]:
        """Until the work ends, cancelling it once that is both wanted and safe."""
        while not work.done():
            is_wanted = self.is_stopping or self._leave_by < math.inf
            # Without its id, a run that was just created could be neither stopped nor collected.
            lacks_id = self._trace.awaiting_run_id and self._trace.bills
            if is_wanted and (not lacks_id or time.monotonic() > self._leave_by):
                work.cancel()
                await asyncio.wait([work])
                break
            try:
                async with asyncio.timeout(0.02 if is_wanted else _SIGNAL_POLL_SECONDS):
                    await self._woken.wait()
                self._woken.clear()
            except TimeoutError:
                self.is_stopping = self.is_stopping or (
                    not is_wanted and await self._stop_was_requested()
                )
        return work

    async def _stop_upstream(self) -> bool:
        """False if Perplexity says that it is too late, so that there is a result to collect."""
        try:
            grant = self.grant or await self._engine.grant()
            # Another account's run is out of our reach, and is given up.
            if (
                await self._engine.stop_run(grant, self._trace.run_id)
                or grant.account != self.run.account
            ):
                return True
        except TrayError as error:
            await self._call_off_stop()
            raise error.reworded(
                f"The run could not be stopped. {error.what}", "Or cancel it again."
            ) from error
        await self._call_off_stop()
        return False

    async def _call_off_stop(self) -> None:
        await self._journal.signal(self.run.id, "stop_requested", on=False)
        self.is_stopping = False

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
