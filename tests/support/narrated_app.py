"""The real command, which also keeps writing the words on its screen to the file in $WORDS."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from tray_desktop import app, launcher

start_qt = app.start_qt


def write_words():
    shown = [widget for widget in QApplication.allWidgets() if widget.isVisible()]
    lines = [
        w.text() or w.accessibleName() for w in shown if isinstance(w, QLabel | QAbstractButton)
    ]
    if focused := QApplication.focusWidget():
        name = focused.accessibleName() or focused.objectName() or focused.property("text")
        lines.append(f"Focus: {name}.")
    draft = Path(os.environ["WORDS"] + ".new")
    draft.write_text("\n".join(lines), encoding="utf-8")
    draft.replace(os.environ["WORDS"])


def start_qt_and_narrate(**options):
    application = start_qt(**options)
    QTimer(application, interval=50, timeout=write_words).start()
    return application


if __name__ == "__main__":
    app.start_qt = start_qt_and_narrate
    sys.exit(launcher.main())
