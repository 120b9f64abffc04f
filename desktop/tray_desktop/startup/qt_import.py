"""Imports Qt without letting it watch every later import."""

import builtins
import importlib


def import_qt() -> None:
    """Import Qt's modules, and put back Python's own import function.

    PySide replaces it to support `from __feature__ import …`, which we do not use. Its replacement
    reads the source of each module that is imported, and Python then keeps all of that in memory.
    """
    plain = builtins.__import__
    try:
        for name in ("QtCore", "QtGui", "QtWidgets"):
            importlib.import_module(f"PySide6.{name}")
    finally:
        builtins.__import__ = plain
