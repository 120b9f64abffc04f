"""Publishes a flat schema: unions, `$ref` and null defaults each break some client."""

from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


def flat_schema(model: type[BaseModel]) -> Schema:
    """Return the JSON Schema of `model`, with every reference and union resolved."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})
    # A class's docstring is written for programmers, and every client would pay for its tokens.
    for of_a_class in (schema, *definitions.values()):
        of_a_class.pop("description", None)
    return _flatten(schema, definitions)


def _flatten(node: Schema, definitions: Schema) -> Schema:
    flat = dict(node)
    if "anyOf" in flat:
        [plain] = (option for option in flat.pop("anyOf") if option.get("type") != "null")
        flat |= plain
    if "$ref" in flat:
        flat |= definitions[flat.pop("$ref").rpartition("/")[2]]
    flat.pop("title", None)
    flat.pop("additionalProperties", None)
    if not flat.get("default"):
        flat.pop("default", None)
    if flat.get("format") == "date":  # Gemini's API knows no such format, so say it in words
        del flat["format"]
        flat["description"] = f"{flat.get('description', '')} YYYY-MM-DD".lstrip()
    if "items" in flat:
        flat["items"] = _flatten(flat["items"], definitions)
    if "properties" in flat:
        properties = flat["properties"].items()
        flat["properties"] = {name: _flatten(child, definitions) for name, child in properties}
    return flat
