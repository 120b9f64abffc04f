"""Sets or removes one member of a JSON text by splicing, so that every other byte stays."""

import json
import re
from collections.abc import Sequence

from mcp_host.clients.jsonc import RELAXED, Member, Node, parse

# What may follow a member on its own line.
_REST_OF_LINE = re.compile(r"(?:[ \t]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)


def set_member(text: str, path: Sequence[str], value: object) -> str:
    """Whatever stands in the way on the path, such as null, is replaced by an object."""
    node = parse(text, RELAXED, path[:-1])
    if node is None:
        newline = _newline(text)
        lead = text + newline if text.strip() and not text.endswith("\n") else text
        return lead + _layout(_nest(path, value), text, "") + newline
    for depth, key in enumerate(path):
        member = node.member(key)
        inner = _nest(path[depth + 1 :], value)
        if member is None:
            return _append(text, node, key, inner)
        if depth == len(path) - 1 or not isinstance(member.node.value, dict):
            written = _layout(inner, text, _own_line_indent(text, member.start))
            return text[: member.node.start] + written + text[member.node.end :]
        node = member.node
    raise ValueError("the path is empty")


def remove_member(text: str, path: Sequence[str]) -> str:
    """Remove every member at the path: an earlier duplicate would otherwise take over."""
    while True:
        node = parse(text, RELAXED, path[:-1])
        for key in path[:-1]:
            node = parent.node if node and (parent := node.member(key)) else None
        if node is None or (member := node.member(path[-1])) is None:
            return text
        text = _cut(text, node, member)
        if sum(other.key == member.key for other in node.members) == 1:
            return text


def _nest(path: Sequence[str], value: object) -> object:
    return {path[0]: _nest(path[1:], value)} if path else value


def _append(text: str, parent: Node, key: str, value: object) -> str:
    if not parent.members:
        return _fill(text, parent, key, value)
    last = parent.members[-1]
    indent = _own_line_indent(text, last.start)
    place = last.node.end if last.comma is None else last.comma + 1
    if indent is None:
        lead = " "
    else:
        lead, place = _newline(text) + indent, _end_of_remarks(text, place)
    member = f"{lead}{json.dumps(key)}: {_layout(value, text, indent)}"
    if last.comma is not None:  # keep to the file's habit of trailing commas
        return f"{text[:place]}{member},{text[place:]}"
    return f"{text[: last.node.end]},{text[last.node.end : place]}{member}{text[place:]}"


def _fill(text: str, parent: Node, key: str, value: object) -> str:
    line = text[text.rfind("\n", 0, parent.start) + 1 : parent.start]
    outer, newline = line[: len(line) - len(line.lstrip(" \t"))], _newline(text)
    indent = outer + _indent_unit(text)
    place = _end_of_remarks(text, parent.start + 1)
    closing = newline + outer if text[place] == "}" else ""
    member = f"{newline}{indent}{json.dumps(key)}: {_layout(value, text, indent)}"
    return text[:place] + member + closing + text[place:]


def _cut(text: str, parent: Node, member: Member) -> str:
    head = text[: member.start]
    tail = text[member.node.end :]
    if member.comma is not None:
        tail = text[member.node.end : member.comma] + text[member.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    trimmed = head.rstrip(" \t")
    if not trimmed.endswith("\n"):
        head = head.removesuffix(" ")
    elif tail.startswith(("\n", "\r\n")):  # it had its lines to itself
        head = trimmed.removesuffix("\n").removesuffix("\r")
    return head + tail


def _layout(value: object, text: str, indent: str | None) -> str:
    """The value in the file's own style, or on one line where `indent` is None."""
    if indent is None:
        return json.dumps(value, ensure_ascii=False)
    lines = json.dumps(value, ensure_ascii=False, indent=_indent_unit(text))
    return lines.replace("\n", _newline(text) + indent)


def _own_line_indent(text: str, position: int) -> str | None:
    before = text[text.rfind("\n", 0, position) + 1 : position]
    return None if before.strip(" \t") else before


def _end_of_remarks(text: str, position: int) -> int:
    remarks = _REST_OF_LINE.match(text, position)
    return remarks.end() if remarks else position


def _indent_unit(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
