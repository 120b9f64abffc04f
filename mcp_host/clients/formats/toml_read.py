"""Parses TOML, and refuses text that would keep the libraries busy for minutes."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from mcp_host.clients.formats.toml_spans import KEY_PART

MAX_CHARACTERS = 1 << 20
MAX_NEWER_CHARACTERS = 256 << 10  # only tomlkit reads TOML 1.1, and slowly
# tomllib's time and memory grow with the square of a key's parts.
_OVERLONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:[ \t]*+(?:{KEY_PART})[ \t]*+\.){{100}}", re.MULTILINE)


class TomlError(Exception):
    """The text cannot be parsed. The message completes "The file …"."""


def read(text: str) -> dict[str, Any]:
    """Parse the text. Raises TomlError, or RecursionError for too much nesting."""
    if len(text) > MAX_CHARACTERS:
        raise TomlError(f"is over {MAX_CHARACTERS >> 20} MB")
    if _OVERLONG_KEY.search(text):
        raise RecursionError
    try:
        data = _parse(text)
        repr(data)  # a long hexadecimal number can be read, but then not printed
    except ValueError:
        raise TomlError("has a number that is too long") from None
    return data


def _parse(text: str) -> dict[str, Any]:
    try:
        # Floats stay text, because nan would make a file differ from itself.
        return tomllib.loads(text, parse_float=str)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"line \d+, column \d+(?=\)$)", str(error))
    lines = text.split("\n")
    place = found[0] if found else f"line {len(lines)}, column {len(lines[-1]) + 1}"
    if len(text) > MAX_NEWER_CHARACTERS:
        newer = f"TOML 1.1, which is read only in files of up to {MAX_NEWER_CHARACTERS >> 10} KB"
        raise TomlError(f"has a mistake at {place}, or {newer}")
    with suppress(TOMLKitError):
        return tomlkit.parse(text).unwrap()  # Codex reads TOML 1.1, which tomllib does not
    raise TomlError(f"has a mistake at {place}")
