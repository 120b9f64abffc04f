"""The health in a few words, the same in the tray and in the window."""

from dataclasses import dataclass

from mcp_host import errors
from mcp_host.health.status import Check, Status, Subject
from mcp_host.service import Snapshot

APP_NAME = "Perplexity Tray"

_HEADLINES = {
    Status.WORKING: "Working",
    Status.TRANSIENT: "Working",
    Status.DEGRADED: "Working, with problems",
    Status.UNREACHABLE: "Cannot reach Perplexity",
    Status.BROKEN: "Needs your attention",
}
_HEADLINES_BY_CODE = {
    errors.NoKey.code: "Add your API key",
    errors.KeyRejected.code: "The API key was rejected",
    errors.NoCredit.code: "Out of API credit",
    errors.BudgetSpent.code: "The budget is spent",
}


@dataclass(frozen=True)
class Summary:
    icon: str
    headline: str
    detail: str
    cause: Check | None = None  # none while there is nothing to put right


def summarise(snapshot: Snapshot) -> Summary:
    if snapshot.stopped:
        return Summary("stopped", "Server stopped", "Your AI clients cannot use Perplexity.")
    if snapshot.health is None:
        return Summary("checking", "Starting…", "Checking the key and the connection.")
    cause = snapshot.health.cause
    headline = _HEADLINES_BY_CODE.get(cause.code, _HEADLINES[cause.status])
    if cause.status in (Status.WORKING, Status.TRANSIENT):
        return Summary("working", headline, "Ready for questions from your AI clients.")
    return Summary(icon_for(cause), headline, cause.detail, cause)


def icon_for(check: Check) -> str:
    if check.code == errors.ServerStopped.code:
        return "stopped"
    return "working" if check.status is Status.TRANSIENT else check.status.lower()


def page_for_remedy(check: Check) -> str:
    """The page on which the person can put it right."""
    if check.name is Subject.KEY or check.code == errors.KeyRejected.code:
        return "key"
    if check.status is Status.UNREACHABLE or check.code == errors.ListenerError.code:
        return "network"
    return "usage" if check.name is Subject.BUDGET else "status"
