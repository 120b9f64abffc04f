"""Values as people type them and models send them, for both settings and tool arguments."""

import json
import re

from pydantic import BeforeValidator
from pydantic_core import ErrorDetails


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _as_list(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            if not value.lstrip().startswith("[::"):  # an IPv6 address also opens with a bracket
                raise ValueError("is not a valid JSON list") from None
    return re.findall(r"[^\s,;]+", value)


def _as_list_of_one(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith("["):
        return _as_list(value)
    return [value] if isinstance(value, str | dict) else value


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):  # pydantic would read it as 0 or 1
        raise ValueError("should be a number, not true or false")
    return value


NUMBER = BeforeValidator(_not_a_boolean)
ANY_CASE = BeforeValidator(_lowered)
# A list may also come as JSON text, or as words between commas.
LIST_OR_TEXT = BeforeValidator(_as_list)
# For items that are sentences, which must not be split.
LIST_OR_ONE = BeforeValidator(_as_list_of_one)


def refusal_reason(detail: ErrorDetails) -> str:
    """Say why pydantic refused a value, worded to follow its name and never quoting it."""
    if detail["type"] == "missing":
        return "is required"
    if detail["type"] == "extra_forbidden":
        return "is not a setting"
    if detail["type"] in ("model_type", "dict_type"):
        return "should be an object"
    if detail["type"] in ("tuple_type", "list_type"):
        return "should be a list"
    message = re.sub(r"^(Value error,|Input|String|List|Tuple|Value) ", "", detail["msg"])
    message = re.sub(r"\d{4,}(?= characters)", lambda number: f"{int(number[0]):,}", message)
    return re.sub(r" after validation|, unable to .*", "", message)
