"""The Python SDK's client, in both protocol generations, over HTTP and through the bridge."""

import asyncio
import itertools

import pytest

from support.app import FOUR_TOOLS, GENERATIONS, answer_of, assert_cited, error_of, stdio_client
from support.processes import wait_for
from support.upstream import CANCEL

pytestmark = pytest.mark.anyio


@pytest.fixture(params=itertools.product(["http", "bridge"], GENERATIONS), ids="-".join)
def connect(request, app):
    transport, mode = request.param

    def client():
        return app.client(mode) if transport == "http" else stdio_client(mode=mode)

    client.revision = "2026-07-28" if mode == "auto" else "2025-11-25"
    return client


async def test_every_tool_answers_with_citations_and_progress(connect, upstream):
    upstream.simulator.run_seconds = {"fast": 1.2}  # the first half second has no progress
    async with connect() as client:
        assert client.protocol_version == connect.revision
        assert "perplexity_research" in client.instructions
        assert set(FOUR_TOOLS) <= {tool.name for tool in (await client.list_tools()).tools}
        progress = []

        async def note(step, total, message):
            progress.append(message)

        for tool in FOUR_TOOLS:
            result = await client.call_tool(tool, {"query": "潮 tides?"}, progress_callback=note)
            assert_cited(tool, answer_of(result))
            assert "潮 tides?" in answer_of(result)
            assert answer_of(result) in result.structured_content.values()
    assert any(message.startswith("Searching: 潮 tides?") for message in progress)


async def test_cancelling_one_call_stops_its_run_and_no_other(connect, upstream):
    upstream.hold_runs()
    async with connect() as leaver, connect() as stayer:
        # Each client's first call, so the two have the same request id.
        left = asyncio.create_task(leaver.call_tool("perplexity_reason", {"query": "One?"}))
        await asyncio.to_thread(wait_for, upstream.statuses)
        stays = asyncio.create_task(stayer.call_tool("perplexity_reason", {"query": "Two?"}))
        await asyncio.to_thread(wait_for, lambda: upstream.statuses() == ["in_progress"] * 2)
        left.cancel()
        await asyncio.to_thread(wait_for, lambda: "cancelled" in upstream.statuses())
        assert_cited(
            "perplexity_search",
            answer_of(await leaver.call_tool("perplexity_search", {"query": "Alive?"})),
        )
        assert upstream.statuses() == ["cancelled", "in_progress"]
        assert len(upstream.seen(CANCEL)) == 1
        assert not stays.done()
        stays.cancel()


async def test_stopping_the_server_ends_a_call_with_the_reason(connect, app, upstream):
    upstream.hold_runs()
    async with connect() as client:
        calling = asyncio.create_task(client.call_tool("perplexity_ask", {"query": "Long?"}))
        await asyncio.to_thread(wait_for, upstream.statuses)
        app.service.stop_server()
        assert error_of(await calling).startswith("[server_stopped]")
