"""A tool's schemas without their prose, and what would break a caller written against them."""

from math import inf

from surface.observing import listed_tools

_PROSE = ("description", "title", "examples")
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def tool_schemas(start_app):
    return {
        tool.name: {"input": _bare(tool.input_schema), "output": _bare(tool.output_schema)}
        for tool in listed_tools(start_app(list_legacy_tools=True))
    }


def _bare(schema):
    bare = {key: value for key, value in (schema or {}).items() if key not in _PROSE}
    if "items" in bare:
        bare["items"] = _bare(bare["items"])
    if "properties" in bare:
        bare["properties"] = {name: _bare(child) for name, child in bare["properties"].items()}
    return bare


def breaks(old, new, place, *, is_input):
    """An input may come to accept more, and an output to promise more."""
    if new is None:
        yield f"{place} is gone"
        return
    narrow, wide = (old, new) if is_input else (new, old)
    holds = {
        "type": old.get("type") == new.get("type"),
        "default": "default" not in old or old["default"] == new.get("default"),
        "required": set(wide.get("required", ())) <= set(narrow.get("required", ())),
        "enum": "enum" not in wide or set(narrow.get("enum", [None])) <= set(wide["enum"]),
        **{key: wide.get(key) in (None, narrow.get(key)) for key in ("pattern", "format")},
        **{key: wide.get(key, -inf) <= narrow.get(key, -inf) for key in _FLOORS},
        **{key: wide.get(key, inf) >= narrow.get(key, inf) for key in _CEILINGS},
    }
    for key, is_kept in holds.items():
        if not is_kept:
            yield f"{place}: {key} was {old.get(key)}, and is {new.get(key)}"
    if "items" in old:
        yield from breaks(old["items"], new.get("items"), f"{place}[]", is_input=is_input)
    for name, child in old.get("properties", {}).items():
        now = new.get("properties", {}).get(name)
        yield from breaks(child, now, f"{place}.{name}", is_input=is_input)
