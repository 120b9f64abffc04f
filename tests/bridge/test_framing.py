"""Whatever a client writes, each request gets one reply and the next line is read as usual."""

import io
import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mcp_host.bridge.framing import read_messages
from mcp_host.bridge.messages import routing_headers
from mcp_host.limits import MAX_MESSAGE_BYTES

PING = b'{"jsonrpc": "2.0", "id": "next", "method": "ping"}'
KEYS = ["id", "method", "params", "_meta", "name", "result", "error", "requestId"]
KEYS += ["io.modelcontextprotocol/protocolVersion"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("tools/call"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)
MESSAGES = st.dictionaries(st.sampled_from(KEYS), VALUES).map(lambda m: json.dumps(m).encode())


@st.composite
def damaged(draw):
    line = draw(MESSAGES)
    start = draw(st.integers(0, len(line)))
    return line[:start] + draw(st.binary(max_size=3)) + line[start + draw(st.integers(0, 3)) :]


def read(data):
    refusals = []
    return [message for message, _ in read_messages(io.BytesIO(data), refusals.append)], refusals


@given(st.binary() | MESSAGES | damaged())
@example(b'{"id": NaN, "method": "ping"}')
@example(b'{"id": 1e999}')
@example(b'{"id": ' + b"9" * 5000 + b"}")
@example(b"\0\0\0{")
def test_a_line_is_passed_on_or_refused_and_spoils_no_other(line):
    line = line.replace(b"\n", b" ")
    (*passed, last), refusals = read(line + b"\n" + PING)
    assert last == json.loads(PING)
    assert len(passed) + len(refusals) == bool(line.removeprefix(b"\xef\xbb\xbf").strip())
    json.dumps(refusals, allow_nan=False)
    for message in passed:
        if "id" in message and "method" in message:
            assert type(message["id"]) in (int, str)
            headers = routing_headers(message, None).values()
            assert all(value.isascii() and value.isprintable() for value in headers)


@pytest.mark.parametrize(
    ("line", "request_id"),
    [
        (b'{"jsonrpc":"2.0","id":4,"method":"x","params":{"q":"\xe9"}}', 4),
        (b'{"method":"x","params":{"q":"\xe9"},"jsonrpc":"2.0","id":"a-1"}', "a-1"),
        (b'{"method":"x","params":{"id":5,"q":"\xe9"}}', None),
        (b'{"id":1.5,"q":"\xe9"}', None),
    ],
)
def test_a_refusal_goes_to_the_request_that_it_is_about(line, request_id):
    assert [refusal["id"] for refusal in read(line)[1]] == [request_id]


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_the_limit_is_on_the_message_without_its_line_ending(ending):
    fitting = PING.ljust(MAX_MESSAGE_BYTES)
    assert read(fitting + ending) == ([json.loads(PING)], [])
    assert [refusal["id"] for refusal in read(fitting + b" " + ending)[1]] == ["next"]
