# ruff: noqa: RUF001 - Chinese has its own punctuation
import logging
from collections.abc import Callable

import pytest

from mcp_host.citations import free_check
from mcp_host.citations.excerpt import Excerpt
from mcp_host.citations.free_check import check_answer
from mcp_host.models.check import Claim, Verdict

SALES = (
    "Heat pumps recover\n2026-02-12\nSales across 19 European countries reached 2.6 million units "
    "in 2025, up 11% on 2024 but below the peak of 3.0 million. France remained the largest market."
)
PRICES = "The average installed price was EUR 14,700, of which labour made up 43%."


def check(claim: str, excerpt: str) -> Claim:
    (only,) = check_answer(f"{claim}[1]", {1: excerpt})
    return only


def compare(claimed: str, given: str) -> Claim:
    frame = "The survey of the northern plant put it at {} in the end."
    return check(frame.format(claimed), frame.format(given))


@pytest.mark.parametrize(
    ("claimed", "given"),
    [
        ("2.6 million", "2,600,000"),
        ("2,600,000", "2.6m"),
        ("2.6 million", "2 634 120"),
        ("2.6 million", "2,6 Mio."),
        ("2.6 million", "260万"),
        ("2.6 million", "26 lakh"),
        ("2.6 million", "**2.6** million"),
        ("320 million", "3億2000万"),
        ("32 billion", "三百二十亿"),
        ("320 million", "3억 2000만"),
        ("version 3.13", "version 3.13.1"),
        ("1,234.5", "1.234,5"),
        ("14,700", "14.700"),
        ("2,000 people", "2000 people"),
        ("$1.2bn", "USD 1,200 million"),
        ("€14,700", "EUR14700"),
        ("€14,700", "14 700 euros"),
        ("11%", "10.8 per cent"),
        ("9%", "\u0669\u066a"),
        ("30%", "三成"),
        ("0.25%", "25 basis points"),
        ("a third", "34%"),
        ("25 sites", "twenty-five sites"),
        ("three million", "3,000,000"),
        ("500,000", "half a million"),
        ("about 500", "540"),
        ("more than 100", "117"),
        ("$18 billion to $22 billion", "$18-22 billion"),
        ("8 km", "5 miles"),
        ("1.5 GW", "1,500 MW"),
        ("15:30", "3.30pm"),
        ("2019 to 2020", "2019-20"),
        ("the 1960s", "1963"),
        ("March 5, 2024", "5th of March 2024"),
        ("5 March 2024", "2024-03-05T10:00:00Z"),
        ("March 5, 2024", "05/03/2024"),
        ("March 5, 2024", "3/5/24"),
        ("Mar. 5, 2024", "5 de marzo de 2024"),
        ("March 5, 2024", "2024年3月5日"),
        ("March 2024", "5 March 2024"),
        ("2024", "2024-03-05"),
    ],
)
def test_the_same_value_is_found_however_it_is_written(claimed: str, given: str) -> None:
    assert compare(claimed, given).verdict == Verdict.FOUND


@pytest.mark.parametrize(
    ("claimed", "given"),
    [
        ("3.4 million", "2.6 million"),
        ("2.6 billion", "2.6 million"),
        ("2,634,120", "2.6 million"),
        ("12,000", "12"),
        ("3.13.2", "3.13.1"),
        ("20%", "24%"),
        ("11%", "11 countries"),
        ("$14,700", "€14,700"),
        ("5 km", "5 miles"),
        ("more than 100", "90"),
        ("five sites", "three sites"),
        ("2023", "2024"),
        ("2,000", "2024"),
        ("March 6, 2024", "5 March 2024"),
        ("March 5, 2023", "5 March 2024"),
        ("April 2024", "March 2024"),
    ],
)
def test_another_value_is_a_sure_finding(claimed: str, given: str) -> None:
    claim = compare(claimed, given)
    assert (claim.verdict, claim.is_sure) == (Verdict.NOT_FOUND, True)
    assert claimed.removeprefix("more than ").removesuffix(" sites") in claim.reason


def test_the_reason_gives_the_figure_of_the_source() -> None:
    claim = check("Sales reached 3.4 million units in 2025, a new record.", SALES)
    assert claim.reason == (
        "“3.4 million” is not in the source's text; source [1] gives “2.6 million”."
    )
    assert "reached 2.6 million units" in claim.passage


def test_turnover_is_no_hedge() -> None:
    assert check("Group turnover 100 million.", "Group turnover 120 million.").is_sure


def test_an_unrelated_figure_is_not_offered() -> None:
    claim = check("Retrofit accounts for 57% of units sold in Sweden.", SALES)
    assert claim.reason == "“57%” is not in the source's text."


def test_a_figure_that_the_page_gives_for_something_else_is_caught() -> None:
    page = f"{PRICES} Exports to Norway doubled, to 60% of output."
    claim = check("The average installed price was €14,700, of which labour made up 60%.", page)
    assert claim.is_sure
    assert "gives “43%”" in claim.reason


@pytest.mark.parametrize(
    ("when", "said", "verdict"),
    [
        ("on March 1, 2017", "on Wednesday", Verdict.FOUND),
        ("on March 1, 2017", "on Monday", Verdict.NOT_FOUND),
        ("on January 9, 2017", "on Jan. 9", Verdict.FOUND),
        ("on January 9, 2012", "on Jan. 9", Verdict.NOT_FOUND),
        ("in January 2017", "in January", Verdict.FOUND),
        ("in 2016", "last year", Verdict.FOUND),
    ],
)
def test_a_dateline_completes_a_date(when: str, said: str, verdict: Verdict) -> None:
    excerpt = f"2017-03-02\nThe council approved the harbour plan {said}."
    assert check(f"The council approved the harbour plan {when}.", excerpt).verdict == verdict


@pytest.mark.parametrize(
    ("quoted", "is_sure"),
    [
        ('"We will not raise prices. Demand is weak"', False),
        ("“we will not raise prices … demand is weak”", False),
        ('"We will soon raise prices. Demand is weak"', True),
        ("«we will raise prices this spring»", True),
        ('"price freeze" this spring', False),
    ],
)
def test_a_quotation_must_match_word_for_word(quoted: str, is_sure: bool) -> None:
    excerpt = "The chief executive said: We will not raise prices. Demand is weak this spring."
    assert check(f"The chief executive said {quoted}.", excerpt).is_sure == is_sure


def test_missing_wording_is_named_but_not_sure() -> None:
    claim = check("Poland banned gas boilers in rented flats.", SALES)
    assert (claim.verdict, claim.is_sure) == (Verdict.NOT_FOUND, False)
    assert "“Poland”" in claim.reason


def test_the_same_words_about_another_name_are_not_found() -> None:
    claim = check("The largest market remained Italy.", SALES)
    assert (claim.verdict, claim.is_sure) == (Verdict.NOT_FOUND, False)
    assert "“Italy”" in claim.reason


@pytest.mark.parametrize(
    ("claim", "is_sure"),
    [
        ("The COVID-19 helpline runs 24/7.", False),
        ("The helpline has two aims: (1) advice and (2) tests.", False),
        ("The helpline runs on GPT-5.", True),
    ],
)
def test_a_label_or_tally_is_accused_only_if_the_source_differs(claim: str, is_sure: bool) -> None:
    excerpt = "The Covid helpline runs all day on GPT-4, with advice and tests."
    assert check(claim, excerpt).is_sure == is_sure


def test_a_claim_without_common_words_is_taken_for_english() -> None:
    claim = check("Sales reached 2.6 million units.", "Der Absatz stieg auf 2,6 Millionen Geräte.")
    assert claim.verdict == Verdict.UNCHECKED


def test_a_claim_may_rest_on_several_sources() -> None:
    text = "Sales reached 2.6 million units, at an average installed price of €14,700."
    one, both = check_answer(f"{text}[1] {text}[1][2]", {1: SALES, 2: PRICES})
    assert (one.verdict, both.verdict) == (Verdict.NOT_FOUND, Verdict.FOUND)


def test_a_table_may_leave_its_scale_and_unit_to_the_heading() -> None:
    table = "| # | Firm | Revenue 2025 (€m) | Growth (%) |\n|-|-|-|-|\n| 7 | Kaldera | {} | 16[1] |"
    excerpts = {1: "Kaldera grew 16% to €3.69 billion."}
    assert check_answer(table.format("3,690"), excerpts)[0].verdict == Verdict.FOUND
    assert check_answer(table.format("4,690"), excerpts)[0].is_sure


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("中国热泵市场规模约为320亿元，同比增长8%。", Verdict.FOUND),
        ("中国热泵市场规模约为450亿元。", Verdict.NOT_FOUND),
        ("政府已经全面禁止燃气锅炉。", Verdict.NOT_FOUND),
        ("The Chinese heat pump market was worth 32 billion yuan.", Verdict.UNCHECKED),
        ("中国のヒートポンプは補助金で急速に普及しています。", Verdict.UNCHECKED),
    ],
)
def test_a_source_without_spaces(claim: str, verdict: Verdict) -> None:
    excerpt = "报告显示，2025年中国热泵市场规模达到320亿元，同比增长8%。出口主要销往欧洲。"
    assert check(claim, excerpt).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Der Absatz stieg im Jahr 2025 um 11 % auf 2,6 Millionen Geräte.", Verdict.UNCHECKED),
        ("La France est restée « le plus grand marché du continent ».", Verdict.UNCHECKED),
        ("Myynti kasvoi 11 % ja ylsi 2,6 miljoonaan yksikköön vuonna 2025.", Verdict.UNCHECKED),
        ("Франция остаётся крупнейшим рынком.", Verdict.UNCHECKED),
        ("2025年销量达到260万台，增长11%。", Verdict.UNCHECKED),
        ("2025年销量达到340万台，增长11%。", Verdict.NOT_FOUND),
    ],
)
def test_another_language_is_accused_only_of_a_wrong_figure(claim: str, verdict: Verdict) -> None:
    assert check(claim, SALES).verdict == verdict


@pytest.mark.parametrize(
    ("markers", "verdict"),
    [
        ("[2]", Verdict.UNCHECKED),
        ("[1][2]", Verdict.UNCHECKED),
        ("[page:9]", Verdict.UNCHECKED),
        ("[1][file:9]", Verdict.UNCHECKED),
        ("[1]", Verdict.NOT_FOUND),
    ],
)
def test_a_source_that_cannot_be_seen_may_hold_the_rest(markers: str, verdict: Verdict) -> None:
    (claim,) = check_answer(f"Sales reached 3.4 million units.{markers}", {1: SALES, 2: ""})
    assert (claim.verdict, claim.is_sure) == (verdict, verdict == Verdict.NOT_FOUND)


def test_a_marker_without_a_source_is_a_sure_finding() -> None:
    (claim,) = check_answer("France remained the largest market.[1][9]", {1: SALES})
    assert (claim.is_sure, claim.reason) == (True, "The marker [9] points to no source.")


@pytest.mark.parametrize(
    ("markdown", "claims"),
    [
        ("No marker. Up **2%**.[1] Down [2], [3].", [("Up 2%.", (1,)), ("Down.", (2, 3))]),
        ("Dr. Li left the U.S.[1] Next.[2]", [("Dr. Li left the U.S.", (1,)), ("Next.", (2,))]),
        ("Li et al.[1] found 3.5 ways.", [("Li et al. found 3.5 ways.", (1,))]),
        ("- a\n  - [b](https://a.example) `c[4]`[web:2][web:2]", [("b c[4]", (2,))]),
        ("增长。[1]下降。[2]", [("增长。", (1,)), ("下降。", (2,))]),
        ("| A | B | C |\n|-|-|-|\n| x. Y | 2[1] | [2] |", [("A: x. Y; B: 2", (1, 2))]),
        ("```\nrows[1]\n```", []),
    ],
)
def test_claims_read_as_shown(markdown: str, claims: list[tuple[str, tuple[int, ...]]]) -> None:
    assert [(claim.text, claim.sources) for claim in check_answer(markdown, {})] == claims


def test_the_passage_comes_from_deep_in_a_long_page() -> None:
    filler = "The weather was mild across the region. " * 300
    assert PRICES in check("Labour was 43% of the price.", f"{filler}{PRICES} {filler}").passage


def test_claims_after_the_deadline_are_unchecked(monkeypatch: pytest.MonkeyPatch) -> None:
    read = []
    monkeypatch.setattr(free_check, "Excerpt", lambda *args: read.append(args) or Excerpt(*args))
    monkeypatch.setattr(free_check, "monotonic", lambda: len(read))
    text = "France remained the largest market.[1] Labour made up 43%.[2] Up.[1]"
    verdicts = [claim.verdict for claim in check_answer(text, {1: SALES, 2: PRICES}, deadline=2)]
    assert verdicts == [Verdict.FOUND, Verdict.UNCHECKED, Verdict.UNCHECKED]


def test_a_fault_costs_one_claim_and_logs_no_text(
    monkeypatch: pytest.MonkeyPatch, caplog: pytest.LogCaptureFixture
) -> None:
    def faulty(text: str, check_time: Callable[[], None]) -> Excerpt:
        if text == SALES:
            raise ValueError(text)
        return Excerpt(text, check_time)

    monkeypatch.setattr(free_check, "Excerpt", faulty)
    with caplog.at_level(logging.ERROR):
        claims = check_answer("France led.[1] Labour made up 43%.[2]", {1: SALES, 2: PRICES})
    assert [claim.verdict for claim in claims] == [Verdict.UNCHECKED, Verdict.FOUND]
    assert "ValueError" in caplog.text
    assert "France" not in caplog.text
