"""A call that waits for the person, because it is expected to cost more than they allow."""

from dataclasses import dataclass
from enum import StrEnum

from mcp_host.limits import APPROVAL_SECONDS
from mcp_host.models.caller import CLIENTS_WITH_RULES, client_of
from mcp_host.models.modes import Mode
from mcp_host.models.run import Run


class Decision(StrEnum):
    """What becomes of a waiting call. The first that is stored holds."""

    RUN = "run"
    QUICK = "quick"  # run it as a quick answer
    REFUSE = "refuse"
    LAPSE = "lapse"


@dataclass(frozen=True)
class Batch:
    """Questions that are judged by their sum, and approved as one."""

    approval_id: str
    expected_usd: float


@dataclass(frozen=True)
class WaitingCall:
    """One thing for the person to decide: a question, or a batch of them."""

    runs: tuple[Run, ...]
    similar: Run | None = None  # a saved answer that may serve instead
    topic: str = ""  # the first question of the conversation that it continues, if it does

    @property
    def id(self) -> str:
        return self.runs[0].approval_id

    @property
    def run_ids(self) -> list[str]:
        return [run.id for run in self.runs]

    @property
    def client(self) -> str:
        return self.runs[0].client

    @property
    def expected_usd(self) -> float:
        return round(sum(run.expected_usd for run in self.runs), 8)

    @property
    def lapses_at(self) -> float:
        return self.runs[0].started_at + APPROVAL_SECONDS

    @property
    def can_be_quick(self) -> bool:
        return any(map(has_quick_form, self.runs))

    @property
    def can_always_allow(self) -> bool:
        return client_of(self.client) in CLIENTS_WITH_RULES


def has_quick_form(run: Run) -> bool:
    return run.mode in (Mode.REASON, Mode.RESEARCH)
