"""A release's home folder, kept so that it can be laid out again in any other place."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from support.processes import COMMAND, ENTRY_COMMAND
from support.upstream import KEY

RELEASES = Path(__file__).parent / "releases"
HISTORY = ".perplexity-tray/history.db"
RUNNING_RESEARCH = {"query": "How do tides shape Zoë's bay?", "search_recency_filter": "year"}
CURSOR_FILE = ".cursor/mcp.json"
CURSOR_BEFORE = '{\n  // Zoë\'s own\n  "mcpServers": {"other": {"command": "x"}}\n}\n'


def releases(having="home.json"):
    found = sorted(file.parent for file in RELEASES.glob(f"*/{having}"))
    assert found
    return found


def read(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


def local_parts(upstream):
    """What differs from one computer to the next. The two digests are part of the format."""
    home = Path.home()
    return {
        "<program>": COMMAND[0],
        "<python>": ENTRY_COMMAND[0],
        "<upstream>": upstream.url,
        "<account>": hashlib.sha256(f"{upstream.url} {KEY}".encode()).hexdigest()[:24],
        "<cursor's digest>": hashlib.sha256(os.fsencode(home / CURSOR_FILE)).hexdigest()[:8],
        "<home>": str(home),
    }


def lay_out(release, upstream):
    home, sample = Path.home(), read(release, "home")

    def localised(text):
        for mark, value in local_parts(upstream).items():
            text = text.replace(mark, value)
        return text

    for name, lines in sample["files"].items():
        path = home / localised(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(localised("\n".join(lines)), encoding="utf-8")
        os.utime(path, (sample["time"], sample["time"]))
    shutil.copyfile(release / "history.db", home / HISTORY)
    return sample
