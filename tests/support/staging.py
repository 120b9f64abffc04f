"""Made-up history for pictures and benchmarks. Needs only the product's own dependencies."""

import random
import time

from mcp_host.models.modes import Mode
from mcp_host.models.question import Answer, Source
from mcp_host.models.run import CostKind, Failure, Outcome, Run

COSTS = {Mode.ASK: 0.0016, Mode.SEARCH: 0.005, Mode.REASON: 0.02, Mode.RESEARCH: 0.62}
SOURCES = (
    Source(1, "https://example.org/tides", "How tides work"),
    Source(2, "https://example.org/islands", "Power for small islands"),
    Source(16, "https://example.org/costs", "What marine energy costs"),
)
REPORT = """**Wind is cheaper; tidal is steadier.** For most small islands, wind with a battery \
comes first.[web:2]

| | Tidal | Wind |
|---|---|---|
| Predictable | Years ahead | Days ahead |
| Upkeep | Needs boats | From land |

- Tidal pays off where currents are strong.[web:1]
- Its cost per unit is still several times that of wind.[web:16]"""
AWKWARD = {
    "long": (
        "Why " + "is this question so very long, and " * 30 + "x" * 300,
        "Unbroken" * 60 + "[1]",
    ),
    "cjk": (
        "東京湾の潮汐はなぜ小さいのですか。" * 3,
        "湾の入口が狭いためです。[1]潮差は約二メートルです。[2]" * 6,
    ),
    "rtl": (
        "لماذا يكون المد والجزر مرتفعا في خليج فندي؟",
        "بسبب شكل الخليج والرنين الطبيعي للمياه.[1] " * 8,
    ),
}


def answered(number, mode, client, question, text, seconds_ago, notes=()):
    started = time.time() - seconds_ago
    return Run(
        f"run_{number:012x}",
        mode,
        client,
        question,
        started,
        outcome=Outcome.ANSWERED,
        finished_at=started + {Mode.REASON: 41, Mode.RESEARCH: 170}.get(mode, 2.4),
        answer=Answer(mode, text, SOURCES, notes),
        cost_usd=COSTS[mode],
        cost_kind=CostKind.REPORTED,
    )


def awkward_runs():
    for number, (question, text) in enumerate(AWKWARD.values(), 1000):
        yield answered(number, Mode.RESEARCH, question[:60], question, text, 200)
    failure = Failure("timeout", "Perplexity did not finish within 300 s.", "Ask again.", True)
    now = time.time()
    yield Run(
        "run_failed",
        Mode.REASON,
        "cursor",
        "<b>Bold?</b>",
        now,
        outcome=Outcome.FAILED,
        finished_at=now,
        failure=failure,
    )


def long_report(words=3000):
    """Return a report with headings, a wide table and a formula, and its 60 sources."""
    chance = random.Random(5)
    ports = ["Bergen", "Cork", "Nantes", "Porto", "Tromsø", "Vigo"]
    claims = [
        f"The harbour at {chance.choice(ports)} landed {chance.randint(11, 99)},000 tonnes of fish "
        f"in {chance.randint(2015, 2025)}, and its **turbines** met "
        f"{chance.randint(5, 60)}% of demand."
        for _ in range(60)
    ]
    sources = tuple(
        Source(
            n, f"https://port-{n}.example.org/report", f"Yearly report {n}", claim.replace("*", "")
        )
        for n, claim in enumerate(claims, 1)
    )
    head = "|Port|Landings|Turbines|Share|Growth|Berths|Staff|Main trade|Main risk|Source|\n"
    row = "|{}|41,000|12|18%|-3%|27|1,240|Fish and offshore service|Silting of its channel|[{}]|\n"
    table = head + "|-" * 10 + "|\n" + "".join(row.format(p, n) for n, p in enumerate(ports * 2, 1))
    blocks = ["# Harbours and tidal power", table, r"Power is \( \frac{1}{2} \rho A v^3 \)."]
    while len(" ".join(blocks).split()) < words:
        picked = chance.sample(sources, 5)
        if len(blocks) % 3 == 0:
            blocks.append(f"## {chance.choice(ports)}")
        blocks.append(
            " ".join(f"{claims[s.id - 1]}[web:{s.id}][web:{s.id % 60 + 1}]" for s in picked)
        )
    return "\n\n".join(blocks), sources
