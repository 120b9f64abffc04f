"""A Windows Python under Wine, for building and trying the Windows installer on Linux."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from installers import tools

FOLDER = tools.BUILD / "wine"
PYTHON = FOLDER / "python" / "python.exe"
PACKAGES = ("wine", "wine64", "gcc-mingw-w64-x86-64-win32", "binutils", "xvfb")
_PYTHON_VERSION = "3.12.14"
_COLOUR_FUNCTIONS = (
    *("OpenColorProfileW", "CloseColorProfile", "GetColorProfileFromHandle"),
    "WcsCreateIccProfile",
)


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class Prefix:
    """One pretend Windows computer."""

    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder = folder
        self.variables = {
            **variables,
            "WINEPREFIX": str(folder),
            "WINEARCH": "win64",
            "WINEDEBUG": "-all",
            "LC_ALL": "C.UTF-8",
            # No offers to fetch Mono or Gecko, no debugger after a crash, no menu entries on Linux.
            "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d;mscms=n",
        }

    def run(self, *command: str | Path) -> str:
        return tools.run("wine", *command, variables=self.variables)

    def python(self, *arguments: str) -> str:
        libraries = windows_path(PYTHON.parent / "Library/bin")
        variables = {**self.variables, "WINEPATH": f"{windows_path(PYTHON.parent)};{libraries}"}
        return tools.run("wine", PYTHON, *arguments, variables=variables)

    @contextmanager
    def running(self) -> Iterator[None]:
        is_new = not (self.folder / "drive_c/windows/system32/icuuc.dll").exists()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self.boot()
            if is_new:
                self._in_background("wine", "winecfg", "-v", "win10")
                _add_stand_ins(self.folder / "drive_c/windows/system32")
            yield
        finally:
            self.shut_down()

    def boot(self) -> None:
        self._in_background("wineserver", "--persistent")
        self._in_background("wine", "wineboot")

    def shut_down(self) -> None:
        self._in_background("wineserver", "--kill")
        self._in_background("wineserver", "--wait")

    def start(self, *command: str | Path) -> None:
        """As a double click does: with no standard streams, and without waiting."""
        self._in_background("wine", "start", *command)

    def _in_background(self, *command: str | Path) -> None:
        # What these leave running would hold a pipe open for good.
        null, variables = subprocess.DEVNULL, tools.environment(self.variables)
        subprocess.run(command, env=variables, stdin=null, stdout=null, stderr=null, timeout=600)


@contextmanager
def build_computer() -> Iterator[Prefix]:
    tools.install_debian_packages(*PACKAGES)
    _install_python()
    screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            display = f":{server.stdout.readline().decode().strip()}"
            prefix = Prefix(FOLDER / "prefix", {"DISPLAY": display})
            with prefix.running():
                yield prefix
        finally:
            server.terminate()


def _install_python() -> None:
    if (stamp := tools.Stamp(home := PYTHON.parent, _PYTHON_VERSION)).is_current():
        return
    if not shutil.which("micromamba"):
        raise tools.BuildError(
            "The Windows Python is fetched with micromamba, which was not found. "
            "Install it (https://mamba.readthedocs.io), then build again."
        )
    tools.say("Installing a Windows Python")
    shutil.rmtree(FOLDER, ignore_errors=True)
    source = ("--platform=win-64", "--override-channels", "--channel=conda-forge")
    tools.run("micromamba", "create", "--yes", "-p", home, *source, f"python={_PYTHON_VERSION}")
    for misplaced in ("lib", "bin"):  # laid out for Linux, and Wine would take lib for Lib
        shutil.rmtree(home / misplaced, ignore_errors=True)
    (home / "DLLs/_wmi.pyd").unlink()  # it calls what Wine 8 lacks, and Python does without it
    for record in home.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        if (texts := Path(package["extracted_package_dir"], "info/licenses")).is_dir():
            shutil.copytree(texts, home / "licences" / package["name"])
    tools.run(
        *(sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable),
        *("--python-platform=windows", f"--python-version={_PYTHON_VERSION}", "--link-mode=copy"),
        *("--only-binary=:all:", "--require-hashes", "--requirement", tools.LOCK),
        *("--target", home / "Lib/site-packages"),
    )
    stamp.write()


def _add_stand_ins(system_folder: Path) -> None:
    """For three libraries that Windows has and Wine 8 lacks. They never leave the prefix."""

    def doing_nothing(names: tuple[str, ...]) -> str:
        return "".join(f"__declspec(dllexport) void *{name}() {{ return 0; }}\n" for name in names)

    imports = tools.run("objdump", "-p", PYTHON.parent / "Lib/site-packages/PySide6/Qt6Core.dll")
    sources = {
        "bcryptprimitives": (tools.PACKAGING / "windows/wine_random.c").read_text("utf-8"),
        "mscms": doing_nothing(_COLOUR_FUNCTIONS),
        "icuuc": doing_nothing(tuple(set(re.findall(r"\b(?:ucnv|UCNV)_\w+", imports)))),
    }
    for name, source in sources.items():
        (library := system_folder / f"{name}.dll").unlink(missing_ok=True)
        compiler = ("x86_64-w64-mingw32-gcc", "-shared", "-o", library, "-x", "c", "-")
        tools.run(*compiler, "-ladvapi32", given=source)
