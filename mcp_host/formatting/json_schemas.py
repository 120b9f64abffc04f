"""Checks a caller's JSON Schema before anything is spent, and resolves its references."""

import difflib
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
_PLAIN = (
    *("type", "enum", "const", "required", "dependentRequired", "format", "pattern", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties"),
    *("maxProperties", "title", "description", "default", "examples", "deprecated", "readOnly"),
    *("writeOnly", "contentEncoding", "contentMediaType"),
)
# These do not change what fits. The second row is what OpenAPI and other tools add.
_DROPPED = (
    *("$defs", "definitions", "$id", "id", "$schema", "$anchor", "$comment", "contentSchema"),
    *("discriminator", "example", "externalDocs", "xml", "propertyOrdering", "nullable", "strict"),
)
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
            elif key in _UNSUPPORTED:
                raise ValueError(f"has a `{key}` at {where} that cannot be used; leave it out")
            elif key == "pattern" and not _is_usable_pattern(value):
                faults = "is faulty, or has a look-around or back-reference"
                raise ValueError(f"has a `pattern` at {where} that {faults}; simplify it")
            elif key in _BY_NAME and isinstance(value, dict):
                copy[key] = {n: self._copy(v, (*place, key, n), followed) for n, v in value.items()}
            elif key in _NESTED:
                copy[key] = self._copy(value, (*place, key), followed)
            elif key in _PLAIN or key in _BY_NAME:
                copy[key] = value
            elif key not in _DROPPED and not key.startswith("x-"):
                raise ValueError(_unknown_keyword(key, where))
        return _in_current_dialect(copy, is_nullable=node.get("nullable") is True)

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


def _unknown_keyword(key: str, where: str) -> str:
    """Word the refusal. A validator would pass over the key, and any answer would then fit."""
    similar = difflib.get_close_matches(key[:60], (*_PLAIN, *_BY_NAME, *_NESTED), 1, 0.8)
    advice = f"The closest is `{similar[0]}`" if similar else "Give a schema, not an example"
    return f"has `{shorten(key, 60)}` at {where}, which is no JSON Schema keyword. {advice}"


def _in_current_dialect(schema: Schema, *, is_nullable: bool) -> Schema:
    """Rewrite draft 7's tuples and OpenAPI's `nullable`, as common tools still write them."""
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
        if "additionalItems" in schema:
            schema["items"] = schema.pop("additionalItems")
    return {"anyOf": [schema, {"type": "null"}]} if is_nullable else schema


def _is_usable_pattern(pattern: object) -> bool:
    try:
        return isinstance(pattern, str) and bool(pattern_matcher(pattern))
    except SchemaError:  # such as a look-ahead
        return False
