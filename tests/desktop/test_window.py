"""The first run, and the window as a whole."""

import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QRadioButton, QWidget

from support.keyrings import secrets_in
from support.upstream import KEY
from support.window import PAGES, press
from tray_desktop.widgets import theme
from tray_desktop.widgets.page import Page


def test_from_first_launch_to_a_cited_answer_in_three_clicks(memory_keyring, open_app, home):
    (home / ".cursor").mkdir()
    app = open_app("", key=None)
    QApplication.clipboard().setText(f"{KEY}\n")

    for text in ("Paste and save", "Connect", "Ask"):
        app.click(text)
    app.sees("Sources")
    assert (
        "bridge"
        in json.loads((home / ".cursor/mcp.json").read_bytes())["mcpServers"]["perplexity"]["args"]
    )
    assert list(secrets_in(memory_keyring).values()) == [KEY]

    login_entry = home / ".config/autostart/perplexity-tray.desktop"
    app.click("Continue")
    app.sees("Cursor is connected")
    assert not login_entry.exists()
    press(app.window, "Start Perplexity Tray when I log in")
    app.until(login_entry.exists)
    app.click("Finish")
    app.until(app.window.page("ask").isVisible)
    app.desktop.open_window("status")
    app.sees("1 client")


def test_a_clipboard_that_holds_no_key_is_sent_nowhere(memory_keyring, open_app, upstream):
    app = open_app("", key=None)
    QApplication.clipboard().setText("my-bank-password")
    press(app.window, "Paste and save")
    app.sees("holds no Perplexity key")
    assert upstream.requests == []


def test_closing_says_once_that_it_stays_and_the_size_is_remembered(open_app):
    app = open_app("status")
    for _ in range(2):
        app.desktop.open_window()
        app.window.resize(790, 530)
        app.window.close()
    assert len([text for text in app.notices if "still running" in text]) == 1
    assert app.status()["status"] == "WORKING"
    app.close()
    assert open_app("status").window.size().toTuple() == (790, 530)


def test_pages_are_built_on_first_use_and_every_control_is_named_and_reachable(open_app):
    app = open_app("ask")
    assert len(app.window.findChildren(Page)) == 1
    for name in PAGES:
        app.desktop.open_window(name)
        for widget in app.window.findChildren(QWidget):
            if isinstance(widget, QLabel):
                assert (
                    widget.textFormat() is Qt.TextFormat.PlainText
                    or not widget.text()
                    or widget.buddy()
                )
            is_control = widget.focusPolicy() is not Qt.FocusPolicy.NoFocus
            if widget.isVisible() and is_control and not widget.focusProxy():
                assert widget.accessibleName() or widget.text(), (name, widget)
                by_arrow_key = isinstance(widget, QRadioButton) and not widget.isChecked()
                assert by_arrow_key or widget.focusPolicy() & Qt.FocusPolicy.TabFocus, (
                    name,
                    widget,
                )


def test_the_standard_shortcuts(open_app, request):
    app, qtbot = open_app("status"), request.getfixturevalue("qtbot")
    app.until(app.window.isActiveWindow)
    for key, page in [("3", "usage"), (",", "general"), ("F", "library")]:
        qtbot.keyClick(app.window, key, Qt.KeyboardModifier.ControlModifier)
        assert app.window.page(page).isVisible()
    assert QApplication.focusWidget().accessibleName() == "Search"
    qtbot.keyClick(app.window, "W", Qt.KeyboardModifier.ControlModifier)
    assert not app.window.isVisible()


@pytest.mark.parametrize("scheme", [Qt.ColorScheme.Dark, Qt.ColorScheme.Light])
def test_light_and_dark_follow_the_system_live(open_app, scheme):
    app = open_app("status")
    theme.follow_system(QApplication.instance())
    QApplication.styleHints().colorSchemeChanged.emit(scheme)
    app.until(
        lambda: (
            (app.window.grab().toImage().pixelColor(400, 5).lightness() < 128)
            == (scheme is Qt.ColorScheme.Dark)
        )
    )
