"""What was spent and saved, and the budgets."""

from datetime import date

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLayout, QWidget

from mcp_host.health.status import Subject
from mcp_host.service import Snapshot
from mcp_host.store.spend import Totals, UsageReport
from mcp_host.wording import counted, dollars, total_cost
from tray_desktop.relay import Relay
from tray_desktop.widgets.apply_bar import ApplyBar
from tray_desktop.widgets.basics import Card, Text, column, row
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page
from tray_desktop.widgets.setting_fields import TextField, form


class UsagePage(Page):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._shown_for: Totals | None = None
        self._figures: QWidget = Card(Text("Loading…", "quiet"))
        self._slot = column(self._figures)
        self._notice = Notice()
        daily = TextField("daily_budget_usd", empty="No limit")
        monthly = TextField("monthly_budget_usd", empty="No limit")
        reuse = TextField(
            "cache_minutes", "A repeated question is answered for free within this time."
        )
        self.lay_out(
            "Usage",
            "",
            self._notice,
            self._slot,
            Text("Spend less", "section"),
            Card(
                Text(
                    "At 80% of a budget you are warned. At 100%, new paid calls are refused.",
                    "quiet",
                ),
                form(
                    ("Dollars a day", daily),
                    ("Dollars a month", monthly),
                    ("Minutes of reuse", reuse),
                ),
            ),
            footer=ApplyBar(relay, [daily, monthly, reuse], ()),
        )
        relay.changed.connect(self._on_change)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._shown_for = None
        self._on_change(self._relay.snapshot)

    def _on_change(self, snapshot: Snapshot) -> None:
        checks = snapshot.health.checks if snapshot.health else ()
        if low := [check for check in checks if check.name is Subject.BUDGET and check.remedy]:
            self._notice.say(Tone.WARNING, low[0].detail)
        else:
            self._notice.hide()
        if self.isVisible() and snapshot.today != self._shown_for:
            self._shown_for = snapshot.today
            self._relay.when_done(
                self._relay.service.with_core(lambda core: core.history.usage(date.today().day)),
                lambda report: self._replace_figures(_figures(report)),
                lambda error: self._replace_figures(Card(Text(str(error)))),
            )

    def _replace_figures(self, figures: QWidget) -> None:
        self._slot.replaceWidget(self._figures, figures)
        self._figures.hide()
        self._figures.deleteLater()
        self._figures = figures


def _figures(report: UsageReport) -> Card:
    month, today = report.total, report.by_day.get(date.today().isoformat(), Totals())
    headline = row(
        _figure("Today", today),
        _figure("This month", month),
        column(
            Text("Saved by reuse", "quiet"),
            Text(dollars(month.saved_usd), "headline"),
            Text(f"{counted(month.reused, 'call')} this month", "quiet"),
            None,
        ),
    )
    if not report.by_tool:
        return Card(headline)
    times = {tool: f"{took.p50_seconds:.1f} s" for tool, took in report.latency.items()}
    tools = [
        (tool.removeprefix("perplexity_").title(), times.get(tool, ""), totals)
        for tool, totals in report.by_tool.items()
    ]
    clients = [(client, "", totals) for client, totals in report.by_client.items()]
    return Card(
        headline, _table("Tool", "Usual time", tools), _table("Client", "", clients), ruled=True
    )


def _figure(title: str, totals: Totals) -> QLayout:
    calls = counted(totals.calls, "paid call")
    if totals.unknown_calls:
        calls += f", {totals.unknown_calls} of unknown cost"
    amount = "about " * bool(totals.estimated_usd) + dollars(totals.cost_usd)
    if totals.unknown_calls:
        amount = f"at least {dollars(totals.cost_usd)}" if totals.cost_usd else "Unknown"
    return column(Text(title, "quiet"), Text(amount, "headline"), Text(calls, "quiet"), None)


def _table(title: str, remark_title: str, rows: list[tuple[str, str, Totals]]) -> QLayout:
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    lines = [(title, remark_title, "Calls", "Cost")]
    lines += [
        (name, remark, f"{totals.calls:,}", total_cost(totals)) for name, remark, totals in rows
    ]
    for line_number, cells in enumerate(lines):
        for position, (cell, width) in enumerate(zip(cells, (3, 2, 1, 4), strict=True)):
            text = Text(cell, "" if line_number else "quiet")
            if position:
                text.setAlignment(Qt.AlignmentFlag.AlignRight)
            grid.addWidget(text, line_number, position)
            grid.setColumnStretch(position, width)
    return grid
