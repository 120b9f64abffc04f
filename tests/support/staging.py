"""Made-up history for pictures and benchmarks. Needs only the product's own dependencies."""

import random
import time

from mcp_host.models.modes import QUESTION_MODES, Mode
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


def a_month():
    chance, demo = random.Random(3), ("Demo: a made-up answer.",)
    questions = [
        "What changed in Python this year?",
        "Tide tables for Saint-Malo",
        "Is it safe to freeze cooked rice?",
        "Which trains run from Oslo to Bergen?",
        "Who maintains the SQLite project?",
    ]
    for number in range(400):
        [mode] = chance.choices(list(QUESTION_MODES), [8, 4, 4, 0.6])
        client = chance.choice(["claude-desktop", "cursor", "vscode"])
        age = 29 * 86_400 * (1 - number / 400) + 600
        yield answered(number, mode, client, questions[number % 5], REPORT, age, demo)
    question = "Compare tidal and wind power for a small island"
    yield answered(400, Mode.REASON, "claude-desktop", question, REPORT, 300, demo)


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
