"""The Overview and Alerts pages, with a real service behind them."""

import json

import pytest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit

from mcp_host.clients.catalog import CLIENTS
from mcp_host.clients.connections import connect
from support import faults
from support.clients import entry_in, given
from support.upstream import CREATE, KEY
from support.webhooks import WEBHOOK_TOKEN, Discord
from tray_desktop.client_list import ClientList
from tray_desktop.pages.alerts import AlertsPage
from tray_desktop.pages.overview import OverviewPage
from tray_desktop.relay import Relay


class Driver:
    def __init__(self, qtbot, page):
        self.qtbot, self.page = qtbot, page

    def _visible(self, kind):
        return [widget for widget in self.page.findChildren(kind) if widget.isVisible()]

    def wait(self, find):
        self.qtbot.waitUntil(lambda: bool(find()), timeout=40_000)
        return find()

    def button(self, text):
        buttons = lambda: self._visible(QAbstractButton)  # noqa: E731
        return self.wait(lambda: [b for b in buttons() if text in b.text() and b.isEnabled()])[0]

    def sees(self, words):
        return self.wait(lambda: [text for text in self._visible(QLabel) if words in text.text()])

    def line(self, name):
        return next(line for line in self._visible(QLineEdit) if line.accessibleName() == name)


@pytest.fixture
def open_page(request, monkeypatch, start_app):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    qtbot = request.getfixturevalue("qtbot")

    def open_it(kind, **options):
        relay = Relay(start_app(**options).service)
        page = kind(relay, ClientList(relay)) if kind is OverviewPage else kind(relay)
        qtbot.addWidget(page)
        page.show()
        return Driver(qtbot, page)

    return open_it


def test_only_the_test_question_costs_money_and_finds_an_empty_account(open_page, upstream):
    ui = open_page(OverviewPage)
    ui.sees("costs about $0.002")
    ui.button("Check health now").click()
    ui.button("Check health now")
    assert upstream.seen(CREATE) == []
    upstream.fail(CREATE, faults.api_error(401, "insufficient_quota"))
    ui.button("Test with a real question").click()
    ui.sees("Out of API credit")
    ui.button("Buy credit")
    ui.button("Test with a real question").click()
    ui.sees("The test question was answered")
    ui.sees("Ready for questions")


def test_each_remedy_is_a_button(open_page, lost_cursor_entry):
    ui = open_page(OverviewPage, key="pplx-" + "Wrong0Key" * 5)
    with ui.qtbot.waitSignal(ui.page.page_requested) as request:
        ui.button("Go to API key").click()
    assert request.args == ["key"]
    ui.sees("Cursor: The entry is gone")
    ui.button("Repair").click()
    ui.sees("Connected: Cursor.")
    assert entry_in(CLIENTS["cursor"])


@pytest.fixture
def lost_cursor_entry(upstream):
    path = given(CLIENTS["cursor"], {})
    connect(CLIENTS["cursor"])
    path.write_text("{}")


def test_copy_diagnostics(open_page):
    ui = open_page(OverviewPage)
    ui.button("Copy diagnostics").click()
    ui.sees("Copied")
    text = QApplication.clipboard().text()
    assert ("## Health: WORKING" in text, KEY in text) == (True, False)


def test_a_webhook_is_saved_tested_and_removed(memory_keyring, open_page, home):
    ui = open_page(AlertsPage, daily_summary_time="off")
    with Discord() as discord:
        ui.qtbot.keyClicks(ui.line("Discord webhook"), discord.url)
        ui.button("Send test").click()
        ui.sees("Apply your changes first")
        ui.button("Apply").click()
        ui.sees("Applied.")
        assert ui.line("Discord webhook").text() == ""
        ui.button("Send test").click()
        ui.sees("Sent to: audit log, Discord.")
    assert discord.titles() == ["Test alert"]
    assert WEBHOOK_TOKEN not in (home / ".perplexity-tray/settings.toml").read_text()
    ui.button("Send test").click()
    ui.sees("Discord could not be reached")
    ui.button("Remove").click()
    ui.button("Apply").click()
    ui.wait(lambda: not memory_keyring)


def test_the_watchdog_switch(open_page, home):
    ui, file = open_page(AlertsPage), home / ".claude/settings.json"
    ui.button("Warn Claude Code").click()
    ui.sees("The watchdog is installed")
    assert json.loads(file.read_text())["hooks"]["PostToolUse"]
    ui.button("Warn Claude Code").click()
    ui.sees("The watchdog is removed")
    assert json.loads(file.read_text()) == {}
    file.write_text("{ oops")
    ui.button("Warn Claude Code").click()
    ui.sees("left alone")
    assert not ui.button("Warn Claude Code").isChecked()
