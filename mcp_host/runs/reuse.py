"""When an earlier run may answer a call."""

import hashlib
import json
import time

from mcp_host.config.settings import Settings
from mcp_host.errors import RunInterrupted
from mcp_host.models.modes import MODES
from mcp_host.models.question import Question
from mcp_host.models.run import Outcome, Run
from mcp_host.store.history import DAY_SECONDS
from mcp_host.upstream.dispatch import level_for


def fingerprint(question: Question, settings: Settings, tenant: str) -> str:
    """The same for calls that would send the same request. It is stored, so it may not change."""
    asked = vars(question) | {
        "messages": [(turn.role, turn.content.strip()) for turn in question.messages],
        "filters": vars(question.filters) | {"domains": sorted(question.filters.domains)},
    }
    parts = [asked, settings.backend, settings.base_url, level_for(question.mode, settings), tenant]
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def can_reuse(run: Run, question: Question, settings: Settings, *, fresh: bool) -> bool:
    """For the latest run with the question's fingerprint."""
    if run.finished_at is None:
        return True
    age = time.time() - run.finished_at
    if fresh or not 0 <= age < max(DAY_SECONDS, settings.cache_minutes * 60):
        return False
    if run.failure and run.failure.code == RunInterrupted.code:
        # Said once, so that nobody pays again for an expensive run without knowing.
        return MODES[question.mode].background and not run.collected
    if run.answer is None or question.filters.recency == "hour":
        return False
    if not run.collected and age < DAY_SECONDS:
        return True
    return run.outcome is Outcome.ANSWERED and run.reusable and age < settings.cache_minutes * 60
