"""Gets past a line that is too long to relay, without holding it in memory."""

import json
import re
from typing import BinaryIO

_CHUNK_BYTES = 1024 * 1024
_ID = rb'"id"\s*:\s*(-?(?:0|[1-9]\d{0,18})|"[\w .:-]{0,100}")'


def skip_and_find_id(start: bytes, source: BinaryIO) -> object:
    """The request's id, so that its refusal reaches the caller. Clients put it first or last."""
    end, chunk = start[-256:], start
    while chunk and not chunk.endswith(b"\n"):
        chunk = source.readline(_CHUNK_BYTES)
        end = (end + chunk)[-256:]
    found = re.match(rb"\s*\{[^{\[]*?" + _ID, start[:256]) or re.search(_ID + rb"[^}]*\}\s*$", end)
    return json.loads(found[1]) if found else None
