"""The per-user NSIS installer, built on Windows or on Linux through Wine."""

import os
import shutil
import sys
from pathlib import Path

from installers import freezing, linux, product, tools, wine

_STAND_INS = ("bcryptprimitives.dll", "icuuc.dll", "mscms.dll")


def freeze() -> Path:
    if sys.platform == "win32":
        return freezing.freeze("windows")
    tools.install_debian_packages(*linux.QT_PACKAGES)  # the icons are drawn on this side
    with wine.build_computer() as computer:
        return freezing.freeze("windows", python=computer.python)


def pack(frozen: Path) -> list[Path]:
    require_no_wine(frozen)
    installer = product.DIST / f"{product.COMMAND}-{product.VERSION}-windows-x64-setup.exe"
    values = {
        "NAME": product.NAME,
        "VERSION": product.VERSION,
        "PUBLISHER": product.PUBLISHER,
        "COPYRIGHT": product.COPYRIGHT,
        "FROZEN": frozen,
        "ARTWORK": frozen.parent / "artwork",
        "KILOBYTES": sum(file.stat().st_size for file in frozen.rglob("*")) // 1024,
        "INSTALLER": installer,
        # NSIS for Windows makes only 32-bit installers, and a 64-bit Wine cannot run those.
        "TARGET": "x86-unicode" if sys.platform == "win32" else "amd64-unicode",
    }
    compiler = _makensis()
    tools.say("Packing the installer")
    definitions = (f"-D{name}={value}" for name, value in values.items())
    script = tools.PACKAGING / "windows/installer.nsi"
    tools.run(compiler, "-V2", "-WX", "-INPUTCHARSET", "UTF8", *definitions, script)
    return [installer]


def require_no_wine(frozen: Path) -> None:
    for library in frozen.rglob("*.[dD][lL][lL]"):
        with library.open("rb") as file:
            is_wines = b"Wine builtin DLL" in file.read(128)
        if is_wines or library.name.lower() in _STAND_INS:
            raise tools.BuildError(
                f"{library} comes from Wine, and would hide the real one on Windows. "
                "Leave it out in packaging/installers/pruning.py."
            )


def _makensis() -> str | Path:
    if sys.platform != "win32":
        tools.install_debian_packages("nsis")
    if found := shutil.which("makensis"):
        return found
    usual = Path(os.environ["PROGRAMFILES(X86)"], "NSIS/makensis.exe")
    if not usual.exists():
        tools.say("Installing NSIS")
        if shutil.which("choco"):
            tools.run("choco", "install", "nsis", "--yes")
        else:
            tools.run("winget", "install", "--exact", "NSIS.NSIS", "--accept-source-agreements")
    return usual
