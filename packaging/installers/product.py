"""The names and the version that every installer carries."""

import hashlib
import runpy
from pathlib import Path

from installers.tools import ROOT, BuildError

NAME = "Perplexity Tray"
COMMAND = "perplexity-tray"
WINDOWED = "perplexity-tray-app"
PUBLISHER = "The Perplexity Tray authors"
SUMMARY = "Perplexity's search and research for every AI client (unofficial)"
VERSION: str = runpy.run_path(str(ROOT / "mcp_host/__init__.py"))["__version__"]
COPYRIGHT = next(
    line for line in (ROOT / "LICENSE").read_text("utf-8").splitlines() if "Copyright" in line
)
DIST = ROOT / "dist"
_MOST_MEGABYTES = {".exe": 38, ".deb": 50}


def require_matching(tag: str) -> None:
    if tag != f"v{VERSION}":
        raise BuildError(
            f"The tag is {tag}, but the version is {VERSION}. "
            "Correct the tag, or the version in mcp_host/__init__.py."
        )


def release(installer: Path) -> None:
    """Write its checksum, in the form that `sha256sum --check` reads."""
    content = installer.read_bytes()
    megabytes = len(content) / 1e6
    if megabytes > (most := _MOST_MEGABYTES.get(installer.suffix, megabytes)):
        raise BuildError(
            f"{installer} is {megabytes:.1f} MB, and may be {most}. "
            "Find what has come in, and leave it out in packaging/installers/pruning.py."
        )
    line = f"{hashlib.sha256(content).hexdigest()}  {installer.name}\n"
    installer.with_name(f"{installer.name}.sha256").write_bytes(line.encode())
    print(f"{installer}  {megabytes:.1f} MB")
