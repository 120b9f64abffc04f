"""The Budgets page."""

from mcp_host.models.health import Subject
from tray_desktop.pages.settings.tab import Tab
from tray_desktop.state.relay import Relay
from tray_desktop.widgets.apply_bar import ApplyBar
from tray_desktop.widgets.basics import Card, Text
from tray_desktop.widgets.setting_fields import TextField, form


class BudgetsPage(Tab):
    """Sets the limits on spending, and how long an answer is reused."""

    def __init__(self, relay: Relay) -> None:
        super().__init__()
        daily = TextField("daily_budget_usd", empty="No limit")
        monthly = TextField("monthly_budget_usd", empty="No limit")
        reuse = TextField(
            "cache_minutes", "A question repeated within this time is free. 0 is off."
        )
        self.lay_out(
            "Budgets",
            "At 80% of a budget you are warned. A paid call is refused if its expected cost does "
            "not fit in what is left. A single call can still cost more than expected.",
            Card(form(("Dollars a day", daily), ("Dollars a month", monthly))),
            Text("Reuse", "section"),
            Card(form(("Minutes", reuse))),
            footer=ApplyBar(relay, [daily, monthly, reuse], (Subject.BUDGET,)),
        )
