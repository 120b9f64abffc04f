"""Decides when an earlier run may answer a call."""

import hashlib
import json
import time
from dataclasses import MISSING, fields, replace

from mcp_host.config.settings import Settings
from mcp_host.errors import RunInterrupted
from mcp_host.limits import APPROVAL_SECONDS
from mcp_host.models.modes import MODES
from mcp_host.models.question import Filters, Message, Question
from mcp_host.models.run import Outcome, Run
from mcp_host.store.history import DAY_SECONDS
from mcp_host.upstream.dispatch import level_for

# These are always hashed, in this order. Stored fingerprints depend on it, so neither list changes.
_FIXED_FIELDS = {
    Question: "mode messages filters reasoning_effort strip_thinking max_results "
    "max_tokens_per_page",
    Filters: "recency domains context_size country languages published_after published_before "
    "updated_after updated_before",
    Message: "role content",
}


def fingerprint(question: Question, settings: Settings, tenant: str) -> str:
    """Return a digest that is equal for calls which would send the same request."""
    turns = (replace(turn, content=turn.content.strip()) for turn in question.messages)
    filters = replace(question.filters, domains=tuple(sorted(question.filters.domains)))
    asked = _hashed_fields(question, Question) | {
        "messages": [list(_hashed_fields(turn, Message).values()) for turn in turns],
        "filters": _hashed_fields(filters, Filters),
    }
    if question.files:  # their content counts, and their names do not
        asked["files"] = [file.digest or file.url for file in question.files]
    parts = [asked, settings.backend, settings.base_url, level_for(question.mode, settings), tenant]
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def _hashed_fields(value: Question | Filters | Message, kind: type) -> dict[str, object]:
    """Pick the fields to hash. One that is added later counts only when it is not its default."""
    defaults = {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(value)
    }
    changed = sorted(name for name, default in defaults.items() if getattr(value, name) != default)
    return {name: getattr(value, name) for name in (*_FIXED_FIELDS[kind].split(), *changed)}


def can_reuse(run: Run, question: Question, settings: Settings, *, fresh: bool) -> bool:
    """Return whether `run`, the latest identical one, can answer without a new paid request."""
    if run.finished_at is None:
        return True
    age = time.time() - run.finished_at
    if run.outcome is Outcome.REFUSED:  # by the person, who is not to be asked again at once
        return 0 <= age < APPROVAL_SECONDS
    if run.outcome is Outcome.CANCELLED:
        return False
    if fresh or not 0 <= age < max(DAY_SECONDS, settings.cache_minutes * 60):
        return False
    if run.failure and run.failure.code == RunInterrupted.code:
        # It is reported once, so that nobody pays again for a costly run without knowing.
        mode = MODES[question.mode]
        return (mode.background or mode.survives_hang_up) and not run.collected
    if run.answer is None or question.filters.recency == "hour":
        return False
    if not run.collected and age < DAY_SECONDS:
        return True
    return run.outcome is Outcome.ANSWERED and run.reusable and age < settings.cache_minutes * 60
