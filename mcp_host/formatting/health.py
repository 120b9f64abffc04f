"""The health in words, the same in the tray, the terminal and an alert."""

import re
from pathlib import Path

from mcp_host import errors
from mcp_host.models.health import Check, Status, Subject
from mcp_host.redaction import redact

NAMES = {
    Subject.TASKS: "App tasks",
    Subject.SETTINGS: "Settings",
    Subject.KEYRING: "Keyring",
    Subject.KEY: "API key",
    Subject.ROUTE: "Network",
    Subject.API: "Perplexity",
    Subject.SERVER: "Local server",
    Subject.CLIENTS: "AI clients",
    Subject.HISTORY: "History",
    Subject.BUDGET: "Budget",
}
_HEADLINES = {
    Status.DEGRADED: "Working, with problems",
    Status.UNREACHABLE: "Cannot reach Perplexity",
    Status.BROKEN: "Needs your attention",
}
_HEADLINES_BY_CODE = {
    errors.NoKey.code: "Add your API key",
    errors.KeyRejected.code: "The API key was rejected",
    errors.NotApproved.code: "An address needs your approval",
    errors.NoCredit.code: "Out of API credit",
    errors.BudgetSpent.code: "The budget is too low",
    errors.KeyringUnavailable.code: "The API key cannot be read",
    errors.ListenerError.code: "The local server is down",
    errors.ServerStopped.code: "Server stopped",
    errors.ClientConfigError.code: "A client needs repair",
}
# The part of a detail that only repeats its headline, and what is said in its place.
_REPEATS = {
    r"^Perplexity rejected the API key\.": "It may be mistyped, or no longer valid.",
    r"^No Perplexity API key has been added yet\.": "Nothing can be asked without one.",
    r"^No API key could be read\. ": "",
    r"^The key works, but its account has no API credit\.": "The key works, but cannot pay.",
    r"^Perplexity could not be reached at (\S+): ": r"The app tried \1, but ",
}


def headline(cause: Check) -> str:
    if cause.status.is_healthy:
        return "Working"
    return _HEADLINES_BY_CODE.get(cause.code, _HEADLINES[cause.status])


def explanation(cause: Check) -> str:
    """Return the check's detail, worded to follow its headline."""
    detail = cause.detail
    for repeat, replacement in _REPEATS.items():
        detail = re.sub(repeat, replacement, detail)
    return detail


def redact_for_sharing(text: str) -> str:
    """Remove secrets, the home path and the API's own words, which can quote the question."""
    unquoted = re.sub(r' It said: ".*"', "", redact(text))
    home = str(Path.home())
    return unquoted.replace(home, "~") if len(home) > 1 else unquoted
