"""What is learnt about a question while it runs, and is still known if it fails or is cancelled."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from mcp_host.errors import TrayError
from mcp_host.models.question import Report, Usage


async def _forget() -> None:
    pass


@dataclass
class Trace:
    report: Report = lambda _: None
    on_sending: Callable[[], None] = lambda: None  # a paid request has had its turn
    on_run_id: Callable[[], Awaitable[None]] = _forget
    # A background run that has not ended. Given at the start, it is picked up, not created.
    run_id: str = ""
    # One for each request that may have been billed; its cost is None until the API names it.
    bills: list[Usage] = field(default_factory=list)
    of_another_account: bool = False  # so "no such run" does not mean that it is gone
    awaiting_run_id: bool = False
    notes: list[str] = field(default_factory=list)
    fell_back: bool = False
    attempt_errors: list[TrayError] = field(default_factory=list)  # also those that a retry cleared

    def record_usage(self, usage: Usage) -> None:
        self.bills[-1:] = [usage]
