"""The sources of a chat completion that gives them as `url_citation` annotations."""

import re
from dataclasses import replace

from mcp_host.models.question import Source
from mcp_host.upstream.wire import Json, as_object, as_objects, as_text, read_source

_MOST_KEPT = 10_000  # so that an endless stream cannot fill the memory
_MARKER = re.compile(r"\[(\d{1,6})\]")


class Annotations:
    """Gathers the annotations of a reply, which a stream may spread over its chunks or repeat."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int], Source] = {}

    def add(self, message: Json) -> None:
        for annotation in as_objects(message.get("annotations")):
            # Most proxies nest the fields, and some give them beside the type.
            cited = as_object(annotation.get("url_citation")) or annotation
            source = read_source(0, {"snippet": as_text(cited.get("content")), **cited})
            is_citation = annotation.get("type", "url_citation") == "url_citation"
            if is_citation and source.url and len(self._found) < _MOST_KEPT:
                span = _index(cited, "start_index"), _index(cited, "end_index")
                self._found.setdefault((source.url, *span), source)

    def sources(self, text: str) -> tuple[Source, ...]:
        """Number the sources by the markers that they all point at, or else in their order."""
        by_id: dict[int, Source] = {}
        for (url, start, end), source in self._found.items():
            marker = _MARKER.fullmatch(text, start, end)
            if not marker or by_id.setdefault(int(marker[1]), source).url != url:
                by_id = dict(enumerate({s.url: s for s in self._found.values()}.values(), 1))
                break
        return tuple(replace(by_id[number], id=number) for number in sorted(by_id))


def _index(cited: Json, name: str) -> int:
    value = cited.get(name)
    return value if type(value) is int and 0 <= value < 1e9 else 0
