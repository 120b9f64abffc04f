import pytest
from PySide6.QtCore import QPoint, Qt

from support.window import buttons, words_on
from tray_desktop.controller import Controller

WAIT = {"timeout": 8_000}


@pytest.fixture(scope="session")
def qapp_args():
    return ["tests", "-platform", "offscreen"]


@pytest.fixture
def open_app(request, monkeypatch, start_app):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    qtbot = request.getfixturevalue("qtbot")

    def open_at(page, **options):
        app = start_app(start=False, **options)
        app.desktop = Controller(app.service)
        app.notices = []
        app.desktop.tray.showMessage = lambda title, text, icon: app.notices.append(text)
        request.addfinalizer(app.desktop.hide_all)
        app.service.start().result(60)
        app.until = lambda condition: qtbot.waitUntil(lambda: bool(condition()), **WAIT)
        app.until(lambda: app.desktop.relay.snapshot.health)
        if page:
            app.desktop.open_window(page)
        app.window, app.menu = app.desktop.window, app.desktop.tray.menu
        app.page = app.window.page(page) if page else app.window
        app.sees = lambda words: app.until(lambda: words in words_on(app.page))

        def click(text):
            spot = QPoint(8, 8)

            def ready():  # a button that has just appeared is too small to hit until it is laid out
                return [b for b in buttons(app.page, text) if b.isEnabled() and b.hitButton(spot)]

            app.until(ready)
            qtbot.mouseClick(ready()[0], Qt.MouseButton.LeftButton, pos=spot)

        app.click = click
        return app

    return open_at
