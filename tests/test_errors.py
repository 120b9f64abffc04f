"""An error can be caught by its class, also after it was reworded or read from history."""

import inspect

import pytest

from mcp_host import errors

KINDS = [
    kind
    for _, kind in inspect.getmembers(errors, inspect.isclass)
    if issubclass(kind, errors.TrayError)
]


@pytest.mark.parametrize("kind", KINDS)
def test_an_error_keeps_its_class(kind):
    reworded = kind("Old.", "Older.").reworded("New.", "Newer.")
    assert (type(reworded), reworded.what, str(reworded)) == (kind, "New.", "New. Newer.")
    restored = errors.restore_error(kind.code, "What.", "Remedy.", kind.retry_can_help)
    assert type(restored) is next(base for base in kind.__mro__ if "code" in vars(base))


def test_details_and_a_later_releases_code_are_kept():
    assert errors.RateLimited("A.", "B.", 7).reworded("C.", "D.").retry_after_seconds == 7
    later = errors.restore_error("not_yet_invented", "A.", "B.", True).reworded("C.", "D.")
    assert (later.code, later.retry_can_help) == ("not_yet_invented", True)
