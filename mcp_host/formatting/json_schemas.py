"""Checks a caller's JSON Schema before anything is spent, and resolves its references."""

import itertools
import json
from typing import Any
from urllib.parse import unquote

from pydantic_core import SchemaError, SchemaValidator, core_schema

from mcp_host.errors import shorten
from mcp_host.limits import MAX_SCHEMA_CHARACTERS, MAX_SCHEMA_DEPTH, MAX_SCHEMA_PARTS

Schema = dict[str, Any]

# The keywords that hold schemas by name, and those that hold one schema or a list of them.
_BY_NAME = ("properties", "dependentSchemas", "dependencies")
_NESTED = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "propertyNames"),
    *("additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "not"),
    *("if", "then", "else"),
)
_DROPPED = ("$defs", "definitions", "$id", "$schema", "$anchor", "$comment")
_UNSUPPORTED = ("$dynamicRef", "$recursiveRef", "patternProperties")
_SHAPES = {"type", "enum", "const", "anyOf", "oneOf", "allOf"}


def read_schema(given: object) -> str:
    """Return the schema as JSON text with no `$ref` in it.

    Raises ValueError, worded to follow the argument's name, and naming the part at fault.
    """
    try:
        text = given if isinstance(given, str) else json.dumps(given)
        if len(text) > MAX_SCHEMA_CHARACTERS:
            raise ValueError(f"is over {MAX_SCHEMA_CHARACTERS:,} characters")
        schema = json.loads(text.lstrip("\ufeff"), parse_constant=_refuse_constant)
        if not isinstance(schema, dict):
            raise ValueError('should be a JSON object, such as {"type": "array", "items": …}')
        resolved = _Resolver(_unwrapped(schema)).resolved()
        _require_valid(resolved)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not JSON: see line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise ValueError(f"is nested more than {MAX_SCHEMA_DEPTH} levels deep") from None
    if len(text := json.dumps(resolved, separators=(",", ":"))) > MAX_SCHEMA_CHARACTERS:
        raise ValueError(f"is over {MAX_SCHEMA_CHARACTERS:,} characters with each $ref filled in")
    return text


def pattern_matcher(pattern: str) -> SchemaValidator:
    """Compile a pattern with an engine that takes linear time. Python's own could hang the app."""
    return SchemaValidator(core_schema.str_schema(pattern=pattern))


def _refuse_constant(name: str) -> None:
    raise ValueError(f"holds {name}, which JSON does not have")


def _unwrapped(schema: Schema) -> Schema:
    """Take the schema out of an API's `response_format`, which people often paste whole."""
    for key in ("json_schema", "schema"):
        if isinstance(schema.get(key), dict) and schema.get("type") in (None, "json_schema"):
            schema = schema[key]
    return schema


def _require_valid(schema: Schema) -> None:
    from jsonschema import Draft202012Validator, exceptions

    rules = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    if fault := exceptions.best_match(rules.iter_errors(schema)):
        place = "/".join(["#", *map(str, fault.absolute_path)])
        raise ValueError(f"is not valid at {shorten(place, 150)}: {shorten(fault.message, 150)}")
    if not schema.keys() & _SHAPES:
        raise ValueError("has no `type`. Give a JSON Schema, not an example of the answer")


class _Resolver:
    """Copies a schema with each `$ref` replaced by its target, so that none is ever fetched."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._parts = itertools.count(1)

    def resolved(self) -> Schema:
        schema: Schema = self._copy(self._root, ("#",), ())
        for keyword, implied in (("properties", "object"), ("items", "array")):
            if keyword in schema:
                schema.setdefault("type", implied)
        return schema

    def _copy(self, node: Any, place: tuple[str, ...], followed: tuple[str, ...]) -> Any:
        if next(self._parts) > MAX_SCHEMA_PARTS:
            raise ValueError(f"has more than {MAX_SCHEMA_PARTS:,} parts")
        if len(place) > 2 * MAX_SCHEMA_DEPTH:
            raise RecursionError
        if isinstance(node, list):
            return [self._copy(item, (*place, str(i)), followed) for i, item in enumerate(node)]
        if not isinstance(node, dict):
            return node
        copy: Schema = {}
        where = shorten("/".join(place), 150)
        for key, value in node.items():
            if key == "$ref":
                target = self._copy(self._target(value, where, followed), place, (*followed, value))
                copy = target | copy
            elif key in _UNSUPPORTED or (key == "pattern" and not _is_usable_pattern(value)):
                raise ValueError(f"has a `{key}` at {where} that cannot be used; leave it out")
            elif key in _BY_NAME and isinstance(value, dict):
                copy[key] = {n: self._copy(v, (*place, key, n), followed) for n, v in value.items()}
            elif key in _NESTED:
                copy[key] = self._copy(value, (*place, key), followed)
            elif key not in _DROPPED:
                copy[key] = value
        return copy

    def _target(self, reference: object, where: str, followed: tuple[str, ...]) -> Schema:
        if not isinstance(reference, str) or not reference.startswith("#"):
            raise ValueError(f"has a `$ref` at {where} to another document; put that part inline")
        if reference in followed or reference == "#":
            raise ValueError(f"has a recursive `$ref` at {where}, which Perplexity cannot take")
        target: Any = self._root if reference.startswith("#/") else None
        for step in unquote(reference).split("/")[1:]:
            members = dict(enumerate(target)) if isinstance(target, list) else target
            name = step.replace("~1", "/").replace("~0", "~")
            found = members.items() if isinstance(members, dict) else ()
            target = next((value for key, value in found if str(key) == name), None)
        if not isinstance(target, dict):
            raise ValueError(f"has a `$ref` at {where} that points to nothing")
        return target


def _is_usable_pattern(pattern: object) -> bool:
    try:
        return isinstance(pattern, str) and bool(pattern_matcher(pattern))
    except SchemaError:  # such as a look-ahead
        return False
