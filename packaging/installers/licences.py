"""Gathers the licence of everything that is shipped into one text."""

import json
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from installers import product, tools

FILE_NAME = "THIRD-PARTY-LICENCES.txt"
_LICENCE_FILE = re.compile(r"licen[sc]e|copying|notice", re.IGNORECASE)
_QT_PACKAGES = ("pyside6_essentials", "shiboken6")
_TEXTS = tools.PACKAGING / "licences"

Section = tuple[str, list[str]]  # a title, and the licence's texts


def notices(sources: Iterable[str]) -> str:
    """`sources` are the files that went into the build."""
    files = {Path(source) for source in sources}
    if not (packages := list(_packages(files))):
        raise tools.BuildError(
            "No shipped file was traced to its package, so the licences would be missing. "
            "Build in a folder whose path has no symbolic link."
        )
    font = ("STIX Two Math", _read([_TEXTS / "STIX-Two-Math.txt"]))
    sections = [_qt(), _python(), *packages, font, *_native_libraries(files)]
    if bare := [title for title, texts in sections if not texts]:
        raise tools.BuildError(
            f"No licence text was found for {', '.join(bare)}. "
            f"Add it to {_TEXTS}, as the package's name with .txt."
        )
    rule = "=" * 79
    parts = [f"{rule}\n{title}\n{rule}\n\n" + "\n\n".join(texts) for title, texts in sections]
    opening = f"{product.NAME} {product.VERSION} includes the following software of others."
    return "\n\n".join([opening, *parts]) + "\n"


def _read(files: Iterable[Path]) -> list[str]:
    plain = (f for f in files if f.is_file() and f.suffix.lower() not in (".docx", ".rtf"))
    return [file.read_text("utf-8", "replace").strip() for file in plain]


def _qt() -> Section:
    """Its wheels name the licence, but do not hold the text."""
    texts = _read(_TEXTS / name for name in ("qt.txt", "LGPL-3.0.txt", "GPL-3.0.txt"))
    texts += _read(sorted((_TEXTS / "within-qt").iterdir()))
    return f"Qt, PySide6 and Shiboken6 {metadata.version('PySide6_Essentials')}", texts


def _python() -> Section:
    places = (sys.base_prefix, sysconfig.get_path("stdlib"))
    files = (file for place in places for file in Path(place).glob("LICENSE*.txt"))
    return f"Python {platform.python_version()}", _read(files)


def _packages(shipped: set[Path]) -> Iterator[Section]:
    for package in sorted(metadata.distributions(), key=lambda each: each.name.lower()):
        files = {file: Path(str(package.locate_file(file))) for file in package.files or ()}
        if package.name.lower() in _QT_PACKAGES or shipped.isdisjoint(files.values()):
            continue
        own = [
            path
            for file, path in files.items()
            if _LICENCE_FILE.search(file.name) and not file.suffix.startswith(".py")
        ]
        yield f"{package.name} {package.version}", _read(own or [_TEXTS / f"{package.name}.txt"])


def _native_libraries(shipped: set[Path]) -> Iterator[Section]:
    """Those that came from conda or the system. Python for Windows lists its own with its."""
    prefix = Path(sys.base_prefix)
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        libraries = (prefix / file for file in package["files"] if file.endswith(".dll"))
        if package["name"] != "python" and not shipped.isdisjoint(libraries):
            texts = _read(sorted((prefix / "licences" / package["name"]).rglob("*")))
            yield f"{package['name']} {package['version']}", texts or [package["license"]]
    if sys.platform == "darwin":
        yield "OpenSSL", _read([_TEXTS / "OpenSSL.txt"])
    if sys.platform == "linux":
        of_system = (file for file in shipped if re.match(r"(/usr)?/lib.*/lib[^/]+\.so", str(file)))
        for name in sorted({tools.debian_package_of(file.name) for file in of_system}):
            yield name, _read([Path("/usr/share/doc", name, "copyright")])
