"""Recognises what models write in an argument that they mean to leave out."""

import re

from pydantic import BeforeValidator

from mcp_host.limits import MAX_ARGUMENTS

_NO_VALUE = {"null", "none", "nil", "undefined"}
# "no" and "na" are left out, since they are countries and languages.
_WORDS = _NO_VALUE | {"n/a", "unset", "default", "string", "any", "all", "*", "false"}
_WORDS |= {"unknown", "unspecified", "empty", "optional", "auto", "anytime", "any_time", "all_time"}
_NUMBERS = {"0", "0.0", "-1"}
_LONGEST = 200


def is_placeholder(value: object) -> bool:
    """Return whether this is such a word or number, or a list of nothing else, in JSON or not."""
    text = str(value)
    parts = re.finditer(r"""[^\s\[\]{}<>"',]+""", text)
    return len(text) <= _LONGEST and all(part[0].lower() in _WORDS | _NUMBERS for part in parts)


def says_no_value(text: str) -> bool:
    """Return whether free text is only a word such as null. "All" or "0" could well be meant."""
    return text.strip().lower() in _NO_VALUE


def _without_placeholders(items: object) -> object:
    if isinstance(items, list) and len(items) <= MAX_ARGUMENTS:  # a longer one is refused anyway
        return [item for item in items if not is_placeholder(item)]
    return items


WITHOUT_PLACEHOLDERS = BeforeValidator(_without_placeholders)
