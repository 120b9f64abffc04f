"""The .deb and the portable archive."""

import gzip
import os
import platform
import shutil
import tempfile
from email.utils import formatdate
from pathlib import Path

from installers import artwork, freezing, licences, product, tools

# PyInstaller loads Qt to look at it, and dpkg-shlibdeps must find all that Qt links to.
QT_PACKAGES = (
    *("libdbus-1-3", "libegl1", "libgl1", "libfontconfig1", "libfreetype6", "libglib2.0-0"),
    *("libx11-6", "libx11-xcb1", "libxcb1", "libxcb-cursor0", "libxcb-icccm4", "libxcb-image0"),
    *("libxcb-keysyms1", "libxcb-randr0", "libxcb-render0", "libxcb-render-util0"),
    *("libxcb-shape0", "libxcb-shm0", "libxcb-sync1", "libxcb-util1", "libxcb-xfixes0"),
    *("libxcb-xkb1", "libxkbcommon0", "libxkbcommon-x11-0"),
    *("libwayland-client0", "libwayland-cursor0"),
)
_FILES = tools.PACKAGING / "linux"
_PLACE = Path("opt", product.COMMAND)
_MAINTAINER = f"{product.PUBLISHER} <{product.COMMAND}@maintainers.invalid>"


def freeze() -> Path:
    tools.install_debian_packages("binutils", *QT_PACKAGES)
    frozen = freezing.freeze("linux")
    # Only Python's own: the wheels come stripped, and strip can break what auditwheel has patched.
    of_python = [*frozen.glob("_internal/libpython*"), *frozen.rglob("lib-dynload/*.so")]
    tools.run("strip", "--strip-unneeded", *of_python)
    return frozen


def pack(frozen: Path) -> list[Path]:
    tools.install_debian_packages("dpkg-dev", "xz-utils")
    os.umask(0o022)
    tools.run("chmod", "-R", "u=rwX,go=rX", frozen)
    return [_deb(frozen), _archive(frozen)]


def _archive(frozen: Path) -> Path:
    tools.say("Packing the portable archive")
    name = f"{product.COMMAND}-{product.VERSION}-linux-{platform.machine()}.tar.gz"
    owner = ("--owner=0", "--group=0", "--numeric-owner", "--sort=name")
    tools.run("tar", "-czf", product.DIST / name, *owner, frozen.name, folder=frozen.parent)
    return product.DIST / name


def _deb(frozen: Path) -> Path:
    tools.say("Packing the .deb")
    root = tools.emptied(frozen.parent / "deb")
    shutil.copytree(frozen, root / _PLACE, symlinks=True)
    _add_to_desktop(root, frozen.parent / "artwork")
    _add_documents(root / "usr/share/doc" / product.COMMAND)
    architecture = tools.run("dpkg", "--print-architecture").strip()
    files = sorted(file for file in root.rglob("*") if file.is_file() and not file.is_symlink())
    sums = tools.run("md5sum", *(file.relative_to(root) for file in files), folder=root)
    control = (
        (_FILES / "control")
        .read_text("utf-8")
        .format(
            version=product.VERSION,
            architecture=architecture,
            maintainer=_MAINTAINER,
            kilobytes=sum(file.stat().st_size for file in files) // 1024,
            libraries=_needed_packages(root / _PLACE, files),
            summary=product.SUMMARY,
        )
    )
    _write(root / "DEBIAN/control", control.encode())
    _write(root / "DEBIAN/md5sums", sums.encode())
    for script in ("prerm", "postinst"):
        _write(root / "DEBIAN" / script, (_FILES / "stop-programs").read_bytes(), 0o755)
    package = product.DIST / f"{product.COMMAND}_{product.VERSION}_{architecture}.deb"
    # Only a high level looks far enough back to see that the two programs are nearly the same.
    tools.run("dpkg-deb", "--root-owner-group", "-Zxz", "-z9", "--build", root, package)
    return package


def _add_to_desktop(root: Path, drawn: Path) -> None:
    (root / "usr/bin").mkdir(parents=True)
    (root / "usr/bin" / product.COMMAND).symlink_to("/" / _PLACE / product.COMMAND)
    entry = f"{product.COMMAND}.desktop"
    _write(root / "usr/share/applications" / entry, (_FILES / entry).read_bytes())
    icons = {f"{size}x{size}": drawn / f"{size}.png" for size in artwork.SIZES}
    for size, icon in {**icons, "scalable": artwork.ICON}.items():
        folder = root / "usr/share/icons/hicolor" / size / "apps"
        _write(folder / f"{product.COMMAND}{icon.suffix}", icon.read_bytes())


def _add_documents(folder: Path) -> None:
    others = f"\nThe licences of the libraries inside are in /{_PLACE}/{licences.FILE_NAME}.\n"
    _write(folder / "copyright", (tools.ROOT / "LICENSE").read_bytes() + others.encode())
    log = (
        f"{product.COMMAND} ({product.VERSION}) stable; urgency=medium\n\n"
        f"  * Release {product.VERSION}.\n\n -- {_MAINTAINER}  {formatdate(localtime=True)}\n"
    )
    _write(folder / "changelog.gz", gzip.compress(log.encode(), mtime=0))


def _needed_packages(program: Path, files: list[Path]) -> str:
    """Read from the binaries. It fails if one of them needs a library that was pruned."""
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    copies = (file for file in program.glob("_internal/lib*.so*") if not file.is_symlink())
    bundled = [tools.debian_package_of(file.name) for file in copies if "python" not in file.name]
    with tempfile.TemporaryDirectory() as name:
        # It takes a folder with DEBIAN inside for the package, whose own libraries need no Depends.
        (program.parents[1] / "DEBIAN").mkdir()
        _write(Path(name, "debian/control"), b"")
        command = ("dpkg-shlibdeps", "-O", f"-l{program / '_internal'}", "--ignore-missing-info")
        found = tools.run(
            *command, *(f"-x{each}" for each in bundled), *binaries, folder=Path(name)
        )
    return found.strip().removeprefix("shlibs:Depends=")


def _write(file: Path, content: bytes, mode: int = 0o644) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    file.chmod(mode)
