"""The checks. None costs money."""

import asyncio
import logging

from mcp_host.config.credentials import Origin
from mcp_host.engine import Engine, Grant
from mcp_host.errors import HistoryUnavailable, TrayError, as_tray_error
from mcp_host.health.status import Check, Status, Subject
from mcp_host.runs.budget import Budget
from mcp_host.store.database import Database

log = logging.getLogger(__name__)

_KEY_PLACES = {
    Origin.KEYRING: "Stored in the system keyring.",
    Origin.THIS_RUN: "Kept in memory for this run only.",
    Origin.ENVIRONMENT: "Taken from the environment.",
    None: "The Sonar proxy is used without one.",
}


async def check_way_to_answers(engine: Engine) -> tuple[list[Check], Grant | None]:
    """Each check needs the one before it, so the first failure ends the round."""
    checks, subject, grant = [], Subject.SETTINGS, None
    try:
        engine.require_settings()
        checks.append(Check.passed(subject, "The settings are valid."))
        subject = Subject.KEY
        grant = await engine.grant()
        place = "The demo needs no key." if engine.demo else _KEY_PLACES[grant.origin]
        checks.append(Check.passed(subject, place))
        subject = Subject.API
        await engine.check_access(grant)
        reached = "Reached, and it accepts the key."
        if engine.demo or engine.settings.backend == "sonar":
            reached = f"The {'simulator' if engine.demo else 'Sonar proxy'} answers."
        checks.append(Check.passed(subject, reached))
    except Exception as error:
        if not isinstance(error, TrayError):
            log.exception("A health check failed unexpectedly.")
        checks.append(Check.failed(subject, as_tray_error(error)))
    return checks, grant


async def check_history(database: Database) -> Check:
    fault = database.fault
    if not fault and (damaged := await asyncio.to_thread(database.damaged_files)):
        fault = HistoryUnavailable(
            f"The history was damaged, so a new one was begun. It is kept as {damaged[-1]}.",
            "Move or delete that file to clear this notice.",
        )
    return (
        Check.failed(Subject.HISTORY, fault)
        if fault
        else Check.passed(Subject.HISTORY, "Saved on this computer.")
    )


def check_budget(budgets: list[Budget]) -> Check:
    if not budgets:
        return Check.passed(Subject.BUDGET, "None is set.")
    tightest = budgets[0]
    if tightest.is_spent:
        spent = f"{tightest.summary} New paid calls are refused."
        return Check(
            Subject.BUDGET, Status.DEGRADED, spent, tightest.remedy, tightest.refusal().code
        )
    if tightest.is_low:
        return Check(
            Subject.BUDGET, Status.WORKING, tightest.summary, tightest.remedy, "budget_low"
        )
    return Check.passed(Subject.BUDGET, tightest.summary)
