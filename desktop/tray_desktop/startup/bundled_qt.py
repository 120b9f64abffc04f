"""Points a frozen build's Qt at its plugins. PyInstaller would do so in every bridge too."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

from mcp_host.system.frozen import IS_FROZEN


@contextmanager
def bundled_qt() -> Iterator[None]:
    """Set Qt's variables while the QApplication is made. Qt remembers them after that."""
    if not IS_FROZEN:
        yield
        return
    before = dict(os.environ)
    importlib.import_module("pyi_rth_pyside6")
    changed = [name for name, value in os.environ.items() if before.get(name) != value]
    yield
    for name in changed:  # a browser or file manager that we open must not load our plugins
        if name in before:
            os.environ[name] = before[name]
        else:
            del os.environ[name]
