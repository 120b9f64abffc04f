"""Fetches and runs the programs that a build needs."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGING = ROOT / "packaging"
BUILD = ROOT / "build"
ENVIRONMENT = BUILD / "tools"
LOCK = ROOT / "requirements-build.lock"
# Signing hands these to one program each, by a file or standard input. No program inherits them.
SECRET_VARIABLES = ("MACOS_CERTIFICATE", "MACOS_CERTIFICATE_PASSWORD", "MACOS_NOTARY_KEY")


class BuildError(Exception):
    """What happened, and what to do next."""


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: text for name, text in os.environ.items() if name not in SECRET_VARIABLES}
    return {**inherited, **variables}


def run(
    *command: str | Path,
    variables: Mapping[str, str] | None = None,
    folder: Path = ROOT,
    given: str = "",
) -> str:
    """Its standard output. All three streams are pipes, which Python under Wine insists on."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment(variables or {}),
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=3600,
        )
    except FileNotFoundError:
        raise BuildError(f"{name} was not found. Install it, then build again.") from None
    except subprocess.TimeoutExpired:
        raise BuildError(f"{name} had not finished after an hour. Build again.") from None
    if done.returncode:
        said = (done.stdout + done.stderr)[-6000:]
        raise BuildError(
            f"{said}\n{name} failed with exit code {done.returncode}. "
            "Mend what it reports, then build again."
        )
    return done.stdout


def say(step: str) -> None:
    print(f"{step}...", file=sys.stderr, flush=True)


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


class Stamp:
    """Tells whether a folder was set up, to the end, from the lock file as it is now."""

    def __init__(self, folder: Path, recipe: str) -> None:
        self._file = folder / "set-up-from"
        self._wanted = hashlib.sha256(f"{folder}{recipe}".encode() + LOCK.read_bytes()).digest()

    def is_current(self) -> bool:
        return self._file.exists() and self._file.read_bytes() == self._wanted

    def write(self) -> None:
        self._file.write_bytes(self._wanted)


def install_environment() -> Path:
    """The Python that has the app's libraries and the build tools, and nothing else to pick up."""
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (stamp := Stamp(ENVIRONMENT, sys.version)).is_current():
        say(f"Installing the build tools in {ENVIRONMENT}")
        run(sys.executable, "-m", "venv", "--clear", ENVIRONMENT)
        options = ("--no-deps", "--no-compile", "--require-hashes", "--only-binary=:all:")
        run(python, "-m", "pip", "install", "--quiet", *options, "--requirement", LOCK)
        stamp.write()
    return python


def debian_package_of(library: str) -> str:
    return run("dpkg-query", "--search", f"*-linux-gnu/{library}").partition(":")[0]


def install_debian_packages(*names: str) -> None:
    if not shutil.which("apt-get"):
        raise BuildError("This build needs Debian or Ubuntu. Run it there, or in a container.")
    listed = run(
        "dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"
    )
    present = {
        word.rstrip(",")
        for line in listed.splitlines()
        if line.startswith("installed ")
        for word in line.split()
    }
    if missing := [name for name in names if name not in present]:
        say(f"Installing {', '.join(missing)} with apt-get")
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        apt = (*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq")
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *missing)
