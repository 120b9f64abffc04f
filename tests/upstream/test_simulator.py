"""The simulator, and our own requests, judged by Perplexity's SDK in strict mode."""

import perplexity
import pytest
from perplexity.generated.api import ApiSearchRequestInput, ResponsesRequestInput

from support import faults
from support.app import answer_of
from support.upstream import ANY, CREATE, KEY, SEARCH


def strict(upstream, key=KEY):
    options = {"max_retries": 0, "_strict_response_validation": True}
    return perplexity.Perplexity(api_key=key, base_url=upstream.url, **options)


@pytest.fixture
def sdk(upstream):
    with strict(upstream) as client:
        yield client


def test_strict_mode_can_fail(sdk, upstream):
    upstream.fail(ANY, faults.reply(200, {"id": "resp_1", "output": "nonsense"}))
    with pytest.raises(perplexity.APIResponseValidationError):
        sdk.responses.create(input="Tides?", effort="fast")


def test_a_plain_run(sdk):
    run = sdk.responses.create(input="Tides?", effort="fast")
    assert (run.status, run.usage.cost.total_cost) == ("completed", 0.00164)
    assert "[1]" in run.output_text


def test_a_streamed_run_and_its_resumption(sdk):
    events = list(sdk.responses.create(input="Tides?", effort="high", stream=True, background=True))
    final = events[-1].response
    deltas = [event.delta for event in events if event.type == "response.output_text.delta"]
    assert "".join(deltas) == final.output_text
    after = events[4].sequence_number
    resumed = sdk.responses.retrieve(final.id, stream=True, starting_after=after)
    assert [e.sequence_number for e in resumed] == [e.sequence_number for e in events[5:]]


def test_a_background_run_is_cancelled_once(sdk, upstream):
    upstream.hold_runs()
    run = sdk.responses.create(input="Tides?", preset="medium", background=True)
    assert run.status == "queued"
    assert sdk.responses.cancel(run.id).status == "cancelling"
    assert sdk.responses.retrieve(run.id).status == "cancelled"
    with pytest.raises(perplexity.BadRequestError):
        sdk.responses.cancel(run.id)


def test_search_models_and_chat(sdk):
    assert len(sdk.search.create(query="tides", max_results=3).results) == 3
    assert sdk.models.list().data[0].id == "perplexity/sonar"
    request = {"model": "sonar-pro", "messages": [{"role": "user", "content": "Tides?"}]}
    text = sdk.chat.completions.create(**request).choices[0].message.content
    chunks = sdk.chat.completions.create(**request, stream=True)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == text


def test_it_refuses_what_the_real_api_refuses(sdk, upstream):
    with pytest.raises(perplexity.AuthenticationError):
        strict(upstream, "pplx-wrong").search.create(query="tides")
    with pytest.raises(perplexity.NotFoundError):
        sdk.responses.retrieve("resp_none")
    with pytest.raises(perplexity.BadRequestError, match="colour"):
        sdk.responses.create(input="Tides?", effort="fast", extra_body={"colour": "blue"})
    with pytest.raises(perplexity.BadRequestError):
        sdk.search.create(query="tides", search_after_date_filter="2026-01-02")
    upstream.simulator.requests_per_second = 0
    with pytest.raises(perplexity.RateLimitError):
        sdk.responses.create(input="Tides?", effort="fast")


def test_our_requests_use_only_fields_that_the_sdk_knows(app, upstream):
    shared = {"query": "Tides?", "search_domain_filter": ["a.org"]}
    more = {"search_recency_filter": "day", "search_context_size": "low", "reasoning_effort": "low"}
    answer_of(app.call("perplexity_research", **shared, **more))
    more = {
        "country": "NO",
        "search_language_filter": ["en"],
        "last_updated_after_filter": "2026-1-2",
    }
    answer_of(app.call("perplexity_search", **shared, **more))
    assert not ResponsesRequestInput.model_validate(upstream.seen(CREATE)[0].body).model_extra
    assert not ApiSearchRequestInput.model_validate(upstream.seen(SEARCH)[0].body).model_extra
