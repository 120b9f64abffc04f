"""Programs that some tests need. Without one its tests are skipped, except under .ci/run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PYTHON = sys.executable
NODE_FOLDER = ROOT / "tests" / "node"
NOTHING_MAY_BE_SKIPPED = bool(os.environ.get("REQUIRE_ALL_TESTS"))
# Installers need the machine's own package settings, which tests otherwise do not see.
ORIGINAL_ENVIRONMENT = dict(os.environ)


def missing(what):
    (pytest.fail if NOTHING_MAY_BE_SKIPPED else pytest.skip)(f"needs {what}")


def programs(*names):
    if absent := [name for name in names if not shutil.which(name)]:
        missing(", ".join(absent))


def node(version=20):
    programs("node")
    found = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    if int(found.lstrip("v").split(".")[0]) < version:
        missing(f"Node.js {version}")
    if not (NODE_FOLDER / "node_modules").exists():
        missing("the packages that `python run.py test` installs with npm")
    return shutil.which("node")


def qt_loads():
    try:
        import PySide6.QtWidgets  # noqa: F401
    except ImportError:
        return False
    return True
