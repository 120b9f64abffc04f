"""Programs that some tests need. Without one its tests are skipped, except under .ci/run."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PYTHON = sys.executable
NODE_FOLDER = ROOT / "tests" / "node"
REAL_CLIENTS = ROOT / "tests" / "clients" / "real"
CODE_SERVER = ROOT / ".tools" / "code-server"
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


def real_clients():
    node()
    # Each is looked for, because the folder may date from before one was added.
    names = json.loads((REAL_CLIENTS / "package.json").read_bytes())["dependencies"]
    if not all((REAL_CLIENTS / "node_modules" / name).exists() for name in names):
        missing("the clients that `npm ci --ignore-scripts` installs in tests/clients/real")


def code_server():
    """The command for code-server, on the Node.js that its native modules were built for."""
    script = CODE_SERVER / "share/code-server/out/node/entry.js"
    if not script.exists():
        missing("the code-server that .ci/run installs in .tools/code-server")
    return [CODE_SERVER / "bin/node", script]


def chromium():
    # Ubuntu packages Chromium only as a snap, so Chrome will do as well.
    return shutil.which("chromium") or shutil.which("google-chrome") or missing("chromium")


def qt_loads():
    try:
        import PySide6.QtWidgets  # noqa: F401
    except ImportError:
        return False
    return True
