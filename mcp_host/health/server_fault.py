"""Why the listener is down, left in a file for `doctor`."""

import json
from contextlib import suppress
from pathlib import Path

from mcp_host.models.health import Check
from mcp_host.system import paths
from mcp_host.system.files import write_atomically


def save_server_fault(fault: Check) -> None:
    with suppress(OSError):
        write_atomically(_file(), json.dumps(fault.as_json()).encode())


def load_server_fault() -> Check | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Check.from_json(json.loads(_file().read_bytes()))
    return None


def _file() -> Path:
    return paths.run_folder() / "server-fault.json"
