"""Parses JSON with comments into a tree that remembers where each part stands in the text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

MAX_DEPTH = 200

_SPACE = re.compile(r"[ \t\r\n]*+")
# Editors that accept comments also accept the other spaces that a paste from a web page brings.
_SPACE_AND_COMMENTS = re.compile(r"(?:\s++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(
    r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
    r"|-?(?:0|[1-9][0-9]{0,999})(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|true|false|null"
)
_PLAIN = json.JSONDecoder(parse_constant=int)  # int() refuses NaN, as the clients do


@dataclass(frozen=True)
class Dialect:
    comments: bool = False
    trailing_commas: bool = False


STRICT = Dialect()
RELAXED = Dialect(comments=True, trailing_commas=True)


@dataclass(slots=True)
class Member:
    key: str
    start: int
    node: "Node"
    comma: int | None = None  # where the comma after it stands


@dataclass(slots=True)
class Node:
    start: int
    end: int
    value: Any
    members: list[Member] = field(
        default_factory=list
    )  # of an object on the path that was asked for

    def member(self, key: str) -> Member | None:
        """Of duplicate keys the last one counts, as it does for the clients."""
        return next((member for member in reversed(self.members) if member.key == key), None)


def read(text: str, dialect: Dialect) -> Any:
    """The value alone; {} if there is none. Raises JSONDecodeError, with line and column."""
    # Claude Code's file runs to megabytes of plain JSON, which `json` reads far faster.
    with suppress(ValueError, RecursionError):
        return _PLAIN.decode(text)
    root = parse(text, dialect)
    return root.value if root else {}


def parse(text: str, dialect: Dialect, path: Sequence[str] = ()) -> Node | None:
    """None for a text with no value in it. Raises JSONDecodeError, with line and column.

    Only the root and the objects along `path` are sure to list their members.
    """
    parser = _Parser(text, dialect)
    if not parser.peek():
        return None
    root = parser.value(0, path)
    if parser.peek():
        parser.fail("nothing more")
    return root


class _Parser:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text = text
        self._dialect = dialect
        self._blank = _SPACE_AND_COMMENTS if dialect.comments else _SPACE
        self._position = 0

    def peek(self) -> str:
        """Move to the next character that means something, and return it."""
        if blank := self._blank.match(self._text, self._position):
            self._position = blank.end()
        return self._text[self._position : self._position + 1]

    def fail(self, expected: str) -> NoReturn:
        message = f"expected {expected}"
        if not self._dialect.comments and self._text.startswith(("//", "/*"), self._position):
            message = "this client does not allow comments"
        raise json.JSONDecodeError(message, self._text, self._position)

    def value(self, depth: int, path: Sequence[str] | None = None) -> Node:
        """`path` is what is left of it, and None off it."""
        opening, start = self.peek(), self._position
        if opening in ("{", "["):
            if path is None:
                with suppress(ValueError, RecursionError):  # such as for a comment inside
                    value, self._position = _PLAIN.raw_decode(self._text, start)
                    return Node(start, self._position, value)
            if depth >= MAX_DEPTH:
                self.fail(f"at most {MAX_DEPTH} levels of nesting")
            return self._container(opening == "{", depth + 1, path)
        scalar = _SCALAR.match(self._text, start) or self.fail("a value")
        self._position = scalar.end()
        return Node(start, scalar.end(), json.loads(scalar[0]))

    def _container(self, is_object: bool, depth: int, path: Sequence[str] | None) -> Node:
        start, closing = self._position, "}" if is_object else "]"
        members: list[Member] = []
        self._position += 1
        while self.peek() != closing:
            if members and members[-1].comma is None:
                self.fail(f"a comma or {closing}")
            member_start = self._position
            key = self._key() if is_object else ""
            rest = path[1:] if path and path[0] == key else None
            member = Member(key, member_start, self.value(depth, rest))
            members.append(member)
            if self.peek() == ",":
                member.comma = self._position
                self._position += 1
        if members and members[-1].comma is not None and not self._dialect.trailing_commas:
            self._position = members[-1].comma
            self.fail("no comma after the last item")
        self._position += 1
        if is_object:
            return Node(start, self._position, {m.key: m.node.value for m in members}, members)
        return Node(start, self._position, [member.node.value for member in members])

    def _key(self) -> str:
        if self.peek() != '"':
            self.fail("a name in double quotes")
        key: str = self.value(0).value
        if self.peek() != ":":
            self.fail("a colon")
        self._position += 1
        return key
