"""Rewrites the notices of the code within Qt's base modules, from an unpacked qtbase source."""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_FILE = Path(__file__).parent / "licences/within-qt/qtbase.txt"
# The Wayland client's protocols are filed under the compositor.
_SHIPPED_MODULES = {"qtcore", "qtdbus", "qtgui", "qtwidgets", "qtwaylandcompositor"}


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _components(source: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for file in sorted(source.glob("src/**/qt_attribution.json")):
        records = json.loads(file.read_bytes(), strict=False)
        for record in records if isinstance(records, list) else [records]:
            if record["QDocModule"] in _SHIPPED_MODULES and "android" not in record["Id"]:
                yield file.parent, record


def _notices(source: Path) -> Iterator[str]:
    """Yield each licence once, after the names and copyrights of all the code that it covers."""
    covered: dict[str, list[str]] = {}
    for folder, record in _components(source):
        own = _listed(record.get("LicenseFiles") or record.get("LicenseFile", []))
        files = [folder / name for name in own] or [
            source / f"LICENSES/{name}.txt" for name in re.split(" OR | AND ", record["LicenseId"])
        ]
        text = "\n\n".join(file.read_text("utf-8").strip("\n") for file in files)
        holders = record.get("Copyright") or (folder / record["CopyrightFile"]).read_text("utf-8")
        heading = [f"{record['Name']} ({record['LicenseId']})", *_listed(holders)]
        covered.setdefault(text, []).append("\n".join(heading))
    for text, headings in covered.items():
        yield "\n\n".join(["-" * 79, *headings, text])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds src and LICENSES")
    if not (notices := list(_notices(parser.parse_args().source))):
        parser.error("That folder has no qt_attribution.json in src. Name qtbase's top folder.")
    _FILE.write_text("\n\n".join(notices) + "\n", encoding="utf-8")
