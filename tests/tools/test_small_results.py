"""`brief`, `find` and `source`, the price of a search, the prompts and the size of the list."""

import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import MCPError

from mcp_host.formatting.extracts import View
from mcp_host.models.question import Answer
from support import faults
from support.app import GENERATIONS, answer_of, error_of, id_in
from support.upstream import CREATE, SEARCH

FILLER = "The market went on growing through the year, as it had done before.[web:1]\n\n" * 150
REPORT = (
    f"# Heat pumps\n\nSales rose.[web:1]\n\n## Market\n\n{FILLER}## Makers\n\n"
    "| Company | Price |\n|---|---|\n| Müller | €9,000[web:2] |\n| Daikin | €7,500[web:16] |\n\n"
    f"```sh\n# not a heading\n```\n\n## 技术\n\n丙烷制冷剂很常见。[web:2]\n\n## Outlook\n\n{FILLER}"
)
SOURCES = [
    {
        "id": n,
        "url": f"https://a.org/{n}",
        "title": f"Title {n}",
        "snippet": f"Excerpt {n}.",
        "date": "2026-03-02",
    }
    for n in (1, 2, 16, 17)
]


def report(app, upstream, **arguments):
    upstream.fail(CREATE, faults.events(faults.finished(REPORT, SOURCES)))
    return app.call(query="Heat pumps?", **arguments)


def listed(text):
    return re.findall(r"^\[(\d+)\] https", text, re.MULTILINE)


def test_a_long_report_is_questioned_for_free_without_holding_it(app, upstream):
    result = report(app, upstream, brief=True)
    text, run_id = answer_of(result), result.structured_content["id"]
    assert (len(text) < 2000, listed(text)) == (True, ["1"])
    assert "Outline:\n- Heat pumps\n  - Market\n  - Makers\n  - 技术\n  - Outlook\n" in text

    def part(**arguments):
        return answer_of(app.call("perplexity_result", id=run_id, **arguments))

    row = part(find="MULLER prices")
    assert "## Makers\n\n| Company | Price |\n| Müller | €9,000[web:2] |" in row
    assert ("Daikin" in row, listed(row)) == (False, ["2"])
    assert "丙烷制冷剂很常见" in part(find="制冷剂")
    assert "Not found anywhere: bosch" in part(find="Daikin Bosch")
    assert part(find="zebra").startswith("No passage")
    assert len(part(find="market")) < 5000
    assert (
        part(source="[web:16]")
        == "[16] Title 16\nURL: https://a.org/16\nDate: 2026-03-02\n\nExcerpt 16."
    )
    assert "1, 2, 16, 17" in error_of(app.call("perplexity_result", id=run_id, source=3))
    assert REPORT in part(find="null", source=0)
    assert REPORT in answer_of(app.call(query="Heat pumps?"))
    assert len(upstream.seen(CREATE)) == 1


def test_brief_keeps_a_short_answer_whole_and_outlasts_a_slow_call(start_app, upstream):
    app = start_app(wait_seconds=0.2)
    upstream.hold_runs()
    waiting = answer_of(app.call("perplexity_research", query="Tides?", brief=True))
    assert "and brief=true" in waiting
    upstream.release_runs()
    while "Not finished" in (
        text := answer_of(app.call("perplexity_result", id=id_in(waiting), brief=True))
    ):
        continue
    assert ("that it came from" in text, listed(text)) == (True, ["1", "32"])


def test_an_answer_that_is_not_kept_is_never_shortened(start_app, upstream):
    text = answer_of(report(start_app(keep_text=False), upstream, brief=True))
    assert (REPORT in text, listed(text)) == (True, ["1", "2", "16"])


@given(
    st.lists(st.text(min_size=1), max_size=8),
    st.from_regex(r"[a-zé]{3,9}|[一-龥]{2}", fullmatch=True),
)
def test_a_word_that_is_in_the_text_is_found(lines, word):
    text = "\n".join(["See:", f"It says {word} here.", *lines])
    assert (
        f"It says {word} here." in View(find=word).extract(Answer("ask", text), is_kept=True).text
    )


def test_what_stands_under_a_matching_heading_or_list_item_is_found():
    text = "## Makers\n\n### Europe\n\nBosch.\n\n## Types\n\n- Monobloc\n  - Outdoors.\n- Split\n"
    for word, under in {"makers": "Bosch.", "monobloc": "- Outdoors."}.items():
        found = View(find=word).extract(Answer("ask", text), is_kept=True).text
        assert found.rstrip().endswith(under)


def test_a_fast_search_costs_a_fifth_and_fits_a_smaller_budget(start_app, upstream):
    app = start_app(daily_budget_usd=0.002)
    assert "[budget_spent]" in error_of(app.call("perplexity_search", query="tides"))
    answer_of(app.call("perplexity_search", query="tides", search_type="Fast"))
    assert [sent.body["search_type"] for sent in upstream.seen(SEARCH)] == ["fast"]
    app.until_spent(0.001)


def test_dates_on_an_answer_are_checked_as_on_a_search(app):
    dates = {"search_after_date_filter": "2026-02-01", "search_before_date_filter": "2026-01-01"}
    assert "is later than" in error_of(app.call(query="?", **dates))
    assert "not both" in error_of(app.call(query="?", search_recency_filter="day", **dates))


def test_the_older_tools_are_unchanged(app):
    for tool, fields in (("pro_search", {"response"}), ("small", {"content", "citations"})):
        result = app.call(f"perplexity_{tool}", query="Tides?")
        assert (len(result.content), result.structured_content.keys()) == (1, fields)
        assert "`follow_up`" in error_of(
            app.call(f"perplexity_{tool}", query="?", follow_up="run_1")
        )


@pytest.mark.parametrize("generation", GENERATIONS)
def test_the_prompts(start_app, generation):
    async def use(connecting):
        async with connecting as client:
            prompts = (await client.list_prompts()).prompts
            assert [p.name for p in prompts] == ["compare", "fact_check"]
            assert [[a.required for a in p.arguments] for p in prompts] == [[False], [False]]
            with pytest.raises(MCPError, match="no such prompt"):
                await client.get_prompt("nothing")
            given = ({"claim": "{tides} are lunar"}, None)
            return [
                (await client.get_prompt("fact_check", a)).messages[0].content.text for a in given
            ]

    filled, bare = asyncio.run(use(start_app(disabled_tools=["research"]).client(generation)))
    assert ("{tides} are lunar" in filled, "from this conversation" in bare) == (True, True)
