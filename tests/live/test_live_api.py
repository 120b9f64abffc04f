"""Against the real API, for about five cents: `python run.py test --live`.

It takes its key from PERPLEXITY_API_KEY. With LIVE_RESEARCH=1 it also runs deep research, which
can cost a dollar.
"""

import pytest

from mcp_host.errors import KeyRejected
from mcp_host.models.run import Selection
from support.app import RunningApp, answer_of, on_core
from support.needs import ORIGINAL_ENVIRONMENT

pytestmark = [pytest.mark.live, pytest.mark.timeout(3000)]
QUESTION = "What causes the tides in the Bay of Fundy? Search the web and cite your sources."


@pytest.fixture
def live_app(monkeypatch):
    key = ORIGINAL_ENVIRONMENT.get("PERPLEXITY_API_KEY") or pytest.fail("set PERPLEXITY_API_KEY")
    for name, value in ORIGINAL_ENVIRONMENT.items():
        if name.upper().endswith("_PROXY") or name == "PERPLEXITY_BASE_URL":
            monkeypatch.setenv(name, value)
    app = RunningApp(key, port=0, wait_seconds=0)
    yield app
    app.close()


def test_the_free_check_tells_a_good_key_from_a_bad_one(live_app):
    assert live_app.status()["status"] == "WORKING"
    with pytest.raises(KeyRejected):
        live_app.service.save_key("pplx-" + "0" * 48, this_run_only=True).result(60)


@pytest.mark.parametrize("mode", ["search", "ask", "reason", "research"])
def test_a_cited_answer_with_its_cost(live_app, mode):
    if mode == "research" and not ORIGINAL_ENVIRONMENT.get("LIVE_RESEARCH"):
        pytest.skip("set LIVE_RESEARCH=1 to pay for deep research")
    text = answer_of(
        live_app.call(f"perplexity_{mode}", query=QUESTION, search_recency_filter="year")
    )
    assert ("URL: http" if mode == "search" else "\n\nCitations:\n[") in text
    [run] = on_core(live_app.service, lambda core: core.history.search(Selection(), 1))
    assert (run.outcome, run.cost_usd > 0) == ("answered", True)
