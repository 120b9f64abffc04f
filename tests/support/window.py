"""The tray and window in this process, and ways to use them as a person would."""

from PySide6.QtWidgets import QAbstractButton, QLabel, QLineEdit

from tray_desktop.pages.settings.page import TABS
from tray_desktop.window.sidebar import ENTRIES

PAGES = [name for name in (*ENTRIES, *TABS) if name != "settings"]


def words_on(page):
    return "\n".join(label.text() for label in page.findChildren(QLabel) if label.isVisible())


def buttons(page, text):
    shown = (each for each in page.findChildren(QAbstractButton) if each.isVisible())
    return [each for each in shown if (each.text() or each.accessibleName()) == text]


def button(page, text):
    [found] = buttons(page, text)
    return found


def press(page, text):
    found = button(page, text)
    assert found.isEnabled()
    found.click()


def field(page, name):
    lines = page.findChildren(QLineEdit)
    [found] = [line for line in lines if line.accessibleName() == name and line.isVisible()]
    return found


def fill(page, name, text):
    line = field(page, name)
    assert line.isEnabled()
    line.selectAll()
    line.insert(text)


def action(menu, start):
    [found] = [a for a in menu.actions() if a.text().replace("&", "").startswith(start)]
    return found
