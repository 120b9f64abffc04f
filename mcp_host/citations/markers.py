"""Finds the citation markers in Markdown, such as `[1]`, `[web:1]` and `[1, 2]`.

The parser gives no positions within a line. So each possible marker is tagged with its position
before parsing, and those that come out in ordinary text are the real ones.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

# Without a prefix, `[0, 1]` is an interval and `[2019]` is a year.
_ITEM = r"(?:(?:web|page|file): ?[0-9]{1,6}|(?!0|(?:1[89]|20)[0-9]{2})[0-9]{1,4})"
_MARKER = re.compile(rf"\[{_ITEM}(?:, ?{_ITEM}){{0,50}}\]")
_CODE_OR_MARKERS = re.compile(rf"(```.*?(?:```|\Z)|`[^`\n]*`)|{_MARKER.pattern}(?![(:])", re.DOTALL)
_PARTS = re.compile(r"(?:([a-z]+): ?)?([0-9]+)")
_TAG = "\x80"  # a control character, which the parser never makes from an entity
_TAGS = re.compile(rf"{_TAG}[0-9]+{_TAG}")
_TAGGED = re.compile(rf"\[{_TAG}([0-9]+){_TAG}([^\]]+)\]")
_MATHS = re.compile(
    r"""\\\(.{1,1000}?\\\) | \\\[.{1,1000}?\\\] | \$\$.{1,1000}?\$\$
    | (?<!\w)\$(?![\s\d])[^$\n]{1,200}+(?<![\s(])\$(?!\d)  # a price is not maths
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Marker:
    """One marker, with its place in the Markdown."""

    start: int
    end: int
    ids: tuple[int, ...]
    cites_unknown: bool  # `[page:1]` and `[file:2]` index something other than the sources


def without_markers(markdown: str) -> str:
    """Return the Markdown without its markers, leaving code spans, fences and links alone.

    It does not parse, because a whole thread goes through it at once, for a model to read.
    """
    return _CODE_OR_MARKERS.sub(r"\1", markdown)


def parse(markdown: str) -> list["Token"]:
    """Return the parser's tokens. An inline one of type `marker` has a `Marker` in its `meta`."""
    tagged = _MARKER.sub(
        lambda found: f"[{_TAG}{found.start()}{_TAG}{found[0][1:]}",
        markdown.replace(_TAG, "\N{REPLACEMENT CHARACTER}"),
    )
    blocks = _parser().parse(tagged)
    for block in blocks:
        for part in block.children or ():
            part.content = _TAGS.sub("", part.content)
    return blocks


def _marker_rule(state: "StateInline", silent: bool) -> bool:
    # The parser is silent while it looks for the end of a link's text, which holds no markers.
    if silent or state.linkLevel or not (found := _TAGGED.match(state.src, state.pos)):
        return False
    start, kind, ids, cites_unknown = int(found[1]), "web", [], False
    for prefix, number in _PARTS.findall(found[2]):
        kind = prefix or kind
        if kind == "web":
            ids.append(int(number))
        else:
            cites_unknown = True
    marker = Marker(start, start + len(found[2]) + 2, tuple(ids), cites_unknown)
    state.push("marker", "", 0).meta["marker"] = marker
    state.pos = found.end()
    return True


def _maths_rule(state: "StateInline", silent: bool) -> bool:
    if not (found := _MATHS.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("maths", "", 0).content = found[0]
    state.pos = found.end()
    return True


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("escape", "maths", _maths_rule)
    parser.inline.ruler.after("link", "marker", _marker_rule)
    parser.parse(".")  # the first parse compiles the rules, which two threads must not do at once
    return parser
