"""What each release offered is still offered. An addition passes; a removal or a change fails."""

import pytest

from surface.observing import OBSERVERS
from surface.samples import read, releases
from surface.schemas import breaks, tool_schemas


@pytest.mark.parametrize("part", OBSERVERS)
def test_every_pinned_fact_still_holds(part, memory_keyring, start_app):
    now = set(OBSERVERS[part](start_app))

    def holds(fact):  # a key that was empty then may have content now
        return fact in now or any(f.startswith((f"{fact} is a", f"{fact}[]")) for f in now)

    pinned = [fact for release in releases(f"{part}.json") for fact in read(release, part)]
    assert [fact for fact in pinned if not holds(fact)] == []


def test_every_tool_still_takes_and_gives_what_it_did(start_app):
    now = tool_schemas(start_app)
    broken = [
        fault
        for release in releases()
        for name, sides in read(release, "schemas").items()
        for side, old in sides.items()
        for fault in breaks(
            old, now.get(name, {}).get(side), f"{name} {side}", is_input=side == "input"
        )
    ]
    assert broken == []


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ({"enum": ["a"]}, {"enum": ["a", "b"]}),
        ({"enum": ["a"]}, {}),
        ({"minimum": 1}, {"minimum": 0}),
        ({"maxItems": 10}, {}),
        ({"pattern": "a+"}, {}),
        ({"required": ["a"]}, {}),
        ({"items": {"maximum": 1}}, {"items": {"maximum": 2}}),
    ],
)
def test_an_input_may_only_widen_and_an_output_only_narrow(narrow, wide):
    def is_break(old, new, is_input):
        return any(breaks(old, new, "x", is_input=is_input))

    assert (is_break(narrow, wide, True), is_break(wide, narrow, True)) == (False, True)
    assert (is_break(narrow, wide, False), is_break(wide, narrow, False)) == (True, False)
