"""Daily and monthly budgets, in local time."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from mcp_host.config.settings import Settings
from mcp_host.errors import BudgetSpent, HistoryUnavailable
from mcp_host.formatting.text import dollars
from mcp_host.models.run import Run
from mcp_host.models.spend import Totals
from mcp_host.store.journal import Journal
from mcp_host.store.spend import day_of

WARNING_SHARE = 0.8


@dataclass(frozen=True)
class Budget:
    """A daily or monthly limit, and how much of it is used."""

    period: str  # "daily" or "monthly"
    limit_usd: float
    used_usd: float
    assumed_usd: float  # the part of that which stands for unknown costs and runs under way

    @property
    def is_low(self) -> bool:
        return self.used_usd >= round(WARNING_SHARE * self.limit_usd, 8)

    @property
    def is_spent(self) -> bool:
        return self.used_usd >= self.limit_usd

    @property
    def summary(self) -> str:
        limit = dollars(self.limit_usd)
        used = f"{dollars(self.used_usd)} of the {self.period} budget of {limit} is used"
        if self.assumed_usd:
            return f"{used}, assuming {dollars(self.assumed_usd)} for costs not known."
        return f"{used}."

    @property
    def remedy(self) -> str:
        return (
            f"Raise it on Perplexity Tray's Budgets page (`{self.period}_budget_usd` in the "
            f"settings), or wait until {'tomorrow' if self.period == 'daily' else 'next month'}."
        )

    def refusal(self) -> BudgetSpent:
        return BudgetSpent(f"{self.summary} New paid calls are refused.", self.remedy)


def has_budget(settings: Settings) -> bool:
    return settings.daily_budget_usd is not None or settings.monthly_budget_usd is not None


async def budgets(journal: Journal, settings: Settings, under_way_usd: float = 0) -> list[Budget]:
    """Return the budgets that are set, the tightest first. Raises HistoryUnavailable."""
    today = date.today()
    periods = [
        ("daily", settings.daily_budget_usd, today),
        ("monthly", settings.monthly_budget_usd, today.replace(day=1)),
    ]
    found = []
    for period, limit, start in periods:
        if limit is not None:
            spent = await _spend_since(journal, start)
            assumed = spent.assumed_usd + under_way_usd
            found.append(
                Budget(period, limit, round(spent.cost_usd + assumed, 8), round(assumed, 8))
            )
    return sorted(found, key=lambda budget: (not budget.is_spent, not budget.is_low))


async def require_budget(journal: Journal, settings: Settings, followed_here: list[Run]) -> None:
    """Raise if a budget is spent or unknown. Runs under way count, or a batch could pass it."""
    if not has_budget(settings):
        return
    runs = {run.id: run for run in [*await journal.running(), *followed_here]}
    under_way = sum(run.expected_usd for run in runs.values() if day_of(run) == date.today())
    for budget in await budgets(journal, settings, under_way):
        if budget.is_spent:
            raise budget.refusal()


async def budget_warnings(journal: Journal, settings: Settings) -> list[str]:
    """Return the note that goes with an answer while a budget is nearly spent, if any."""
    with suppress(HistoryUnavailable):  # an answer that is here already must not fail for that
        found = await budgets(journal, settings)
        return [f"Budget warning: {budget.summary}" for budget in found[:1] if budget.is_low]
    return []


async def _spend_since(journal: Journal, start: date) -> Totals:
    try:
        return await journal.total_since(start)
    except HistoryUnavailable as error:
        raise error.reworded(
            f"A budget is set, but the spend is not known, so paid calls are refused. {error.what}",
            f"{error.remedy} Or remove the budget, to go on without one.",
        ) from error
