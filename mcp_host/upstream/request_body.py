"""Encodes a request's JSON, with its files turned into base64 piece by piece as they are sent."""

import asyncio
import base64
import json
import math
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from mcp_host.upstream.wire import Json

_PIECE_BYTES = 3 * 2**16  # a multiple of three, so that only the last piece is padded


@dataclass(frozen=True)
class InlineFile:
    """Stands in a body for a string: the prefix, then the content in base64."""

    content: bytes = field(repr=False)
    prefix: str = ""


class RequestBody:
    """A body's bytes. It can be sent more than once, and never holds a whole encoded file."""

    def __init__(self, body: Json) -> None:
        self._files: list[bytes] = []
        mark = secrets.token_hex(16)

        def stand_in(file: InlineFile) -> str:
            self._files.append(file.content)
            return file.prefix + mark

        # Escaped, 16 MB of Cyrillic would pass the API's limit of 32.
        text = json.dumps(body, ensure_ascii=False, default=stand_in)
        self._texts = text.encode(errors="replace").split(mark.encode())

    @property
    def headers(self) -> dict[str, str]:
        length = sum(map(len, self._texts)) + sum(4 * math.ceil(len(f) / 3) for f in self._files)
        return {"Content-Type": "application/json", "Content-Length": str(length)}

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for text, file in zip(self._texts, [*self._files, b""], strict=True):
            yield text
            for start in range(0, len(file), _PIECE_BYTES):
                yield base64.b64encode(file[start : start + _PIECE_BYTES])
                await asyncio.sleep(0)  # on a fast link, sending alone would never give way
