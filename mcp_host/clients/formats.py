"""The languages of config files, behind one set of operations."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mcp_host.clients import jsonc, jsonc_edit, toml_edit


class Mistake(Exception):
    """Its text completes "The file …", and quotes nothing from a file that may hold keys."""


@dataclass(frozen=True)
class Format:
    read: Callable[[str], Any]  # raises Mistake
    set_member: Callable[[str, Sequence[str], Any], str]
    remove_member: Callable[[str, Sequence[str]], str]
    # Clients that read JSON get past a stray byte; those that read TOML do not.
    decoding_errors: str = "surrogateescape"


def _read_json(dialect: jsonc.Dialect, text: str) -> Any:
    try:
        return jsonc.read(text, dialect)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Mistake(f"has a mistake at {where}: {error.msg}") from None


def _read_toml(text: str) -> Any:
    try:
        return toml_edit.read(text)
    except toml_edit.TomlMistake as error:
        raise Mistake(f"has a mistake at line {error.line}, column {error.column}") from None


def _json(dialect: jsonc.Dialect) -> Format:
    return Format(partial(_read_json, dialect), jsonc_edit.set_member, jsonc_edit.remove_member)


JSON = _json(jsonc.STRICT)
JSON_WITH_COMMENTS = _json(jsonc.Dialect(comments=True))
JSONC = _json(jsonc.RELAXED)
TOML = Format(_read_toml, toml_edit.set_member, toml_edit.remove_member, "strict")
