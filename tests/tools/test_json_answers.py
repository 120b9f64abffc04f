"""`json_schema`: what is refused for free, what is sent, and how the answer is checked."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_host.formatting.json_schemas import read_schema
from support import faults
from support.app import answer_of, error_of
from support.upstream import CREATE

TEXT = {"type": "string"}
ROW = {
    "type": "object",
    "properties": {"name": TEXT, "$ref": {"type": "integer"}},
    "required": ["name"],
}
ROWS = {"type": "array", "items": {"$ref": "#/$defs/row"}, "$defs": {"row": ROW}}
MADE_UP = {"name": "simulated", "$ref": 1}


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        (json.dumps(ROW), MADE_UP),
        (ROWS, [MADE_UP] * 2),
        ({"type": "json_schema", "json_schema": {"name": "a", "schema": ROW}}, MADE_UP),
        ({"properties": {"items": TEXT}}, {"items": "simulated"}),
        ({"enum": [False, True]}, False),
    ],
)
def test_the_data_fits_and_the_text_is_that_json(app, schema, data):
    result = app.call(query="Who?", json_schema=schema)
    assert result.structured_content["data"] == data
    assert json.loads(answer_of(result).partition("\n\nCitations:")[0]) == data
    again = app.call("perplexity_result", id=result.structured_content["id"])
    assert again.structured_content["data"] == data


def test_the_schema_counts_for_reuse_but_its_layout_does_not(app, upstream):
    for schema in (ROW, json.dumps(ROW, indent=4), ROWS, "null"):
        answer_of(app.call(query="Who?", json_schema=schema))
    assert ["response_format" in sent.body for sent in upstream.seen(CREATE)] == [True, True, False]


def test_a_schema_that_cannot_work_is_refused_by_its_part(app, upstream):
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(15)}
    deep = TEXT
    for _ in range(60):
        deep = {"type": "array", "items": deep}
    for schema, words in [
        ('{"type": "object",}', "line 1, column"),
        ("[1]", "should be a JSON object"),
        ({"name": "string"}, "not an example"),
        ({"title": "Dune"}, "no `type`"),
        ({"items": {"propertis": {}}}, "#/items, which is no JSON Schema keyword. The closest is"),
        ({"properties": {"age": {"type": "int"}}}, "#/properties/age/type"),
        ({"items": {"$ref": f"{upstream.url}/schema"}}, "at #/items to another document"),
        ({"items": {"$ref": "#/$defs/none"}}, "points to nothing"),
        ({"properties": {"child": {"$ref": "#"}}}, "recursive `$ref` at #/properties/child"),
        ({"type": "string", "pattern": "(?=a)b"}, "look-around"),
        ({"$ref": "#/$defs/d0", "$defs": doubling | {"d15": TEXT}}, "2,000 parts"),
        (deep, "20 levels"),
        ({"type": "string", "description": "x" * 64_000}, "64,000 characters"),
    ]:
        assert words in error_of(app.call(query="Who?", json_schema=schema))
    assert upstream.seen("POST .*|GET /schema") == []


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ('{"items": [{"name": 7}]}', "at $[0].name, 7 is not of type 'string'"),
        ('{"items": [{"name": "cut', "not valid JSON"),
        ('{"items": [{"name": "a", "x": NaN}]}', "not valid JSON"),
    ],
)
def test_an_answer_that_does_not_fit_is_kept_with_a_note(app, upstream, text, note):
    upstream.fail(CREATE, faults.events(faults.finished(text)))
    result = app.call(query="Who?", json_schema=ROWS)
    assert note in answer_of(result)
    assert '"name"' in answer_of(result)
    assert "data" not in result.structured_content


def test_a_fenced_answer_is_taken_and_no_pattern_hangs_the_app(app, upstream):
    schema = {"type": "array", "items": {"pattern": "^(a+)+$"}}
    for text in ('```json\n["aa"]\n```', json.dumps(["a" * 200 + "!"])):
        upstream.fail(CREATE, faults.events(faults.finished(text)))
    assert app.call(query="One?", json_schema=schema).structured_content["data"] == ["aa"]
    assert "does not match" in answer_of(app.call(query="Two?", json_schema=schema))


def test_a_refusal_with_no_reason_points_to_the_schema(app, upstream):
    upstream.fail(CREATE, faults.api_error(400, "invalid_request", "invalid request"))
    assert "simpler schema" in error_of(app.call(query="Who?", json_schema=ROW))


def test_a_batch_gives_its_filters_and_schema_to_every_item(app, upstream):
    queries = ["One?", {"query": "two", "mode": "search"}, "Three?"]
    shared = {"search_domain_filter": ["a.org"], "search_recency_filter": "day"}
    result = app.call("perplexity_batch", queries=queries, json_schema=ROW, **shared)
    assert result.structured_content["data"] == [MADE_UP, None, MADE_UP]
    assert result.content[1].text.count("run_") == 2
    assert [sent.body["tools"][0]["filters"] for sent in upstream.seen(CREATE)] == [shared] * 2
    assert upstream.seen("POST /search")[0].body.items() >= shared.items()


def test_what_older_drafts_and_openapi_write_is_translated():
    pair = {"items": [TEXT, TEXT | {"nullable": True}], "additionalItems": False, "x-by": "me"}
    assert json.loads(read_schema(pair | {"discriminator": {"propertyName": "kind"}})) == {
        "prefixItems": [TEXT, {"anyOf": [TEXT, {"type": "null"}]}],
        "items": False,
        "type": "array",
    }


KEYS = st.sampled_from(["type", "items", "properties", "$ref", "$defs", "anyOf", "pattern", "a"])
VALUES = st.sampled_from(["object", "array", "#", "#/$defs/a", "#/anyOf/0", "(", 1, None, True])


@given(st.recursive(VALUES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_any_schema_is_refused_with_a_reason_or_comes_out_stable(schema):
    text = None
    with suppress(ValueError):
        text = read_schema(schema)
    assert text is None or read_schema(text) == text
