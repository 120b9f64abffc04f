"""`ask`: one question from the terminal."""

import argparse
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp_host.cli.common import Commands, add_demo, add_json, print_json, run_on_core
from mcp_host.models.modes import MODES, Mode

if TYPE_CHECKING:
    from mcp_host.app.core import Core


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser("ask", help="ask one question")
    parser.add_argument("question", nargs="+", help="the question, or - to read it from stdin")
    modes = [mode.value for mode in MODES]
    parser.add_argument("--mode", type=str.lower, choices=modes, default="ask")
    parser.add_argument("--fresh", action="store_true", help="do not answer from history")
    add_json(parser)
    add_demo(parser)
    parser.set_defaults(run=run_ask)


def run_ask(arguments: argparse.Namespace) -> int:
    from mcp_host.system.endpoint import tell_app_to_reload

    text = " ".join(arguments.question)
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    try:
        run_on_core(arguments, lambda core: _ask(core, text, arguments))
    except KeyboardInterrupt:
        if MODES[arguments.mode].survives_hang_up:
            print("\nThe research goes on. Ask the same again to collect it.", file=sys.stderr)
        raise
    finally:
        tell_app_to_reload()  # the app then shows the spend, and resumes a run left going
    return 0


async def _ask(core: "Core", text: str, arguments: argparse.Namespace) -> None:
    from mcp_host.formatting.export import as_record
    from mcp_host.formatting.pages import answer_text, with_notes
    from mcp_host.formatting.text import age_note, duration, one_line, run_cost
    from mcp_host.models.caller import TERMINAL
    from mcp_host.models.events import Activity, RunEvent
    from mcp_host.models.question import Question

    def show_progress(event: RunEvent) -> None:
        if isinstance(event, Activity):
            with suppress(OSError):  # a closed pipe must not end a run that is paid for
                print(f"… {one_line(event.text, 200)}", file=sys.stderr, flush=True)

    await core.housekeeping.expire()
    question = Question.from_text(Mode(arguments.mode), text)
    delivery = await core.ask(question, TERMINAL, show_progress, fresh=arguments.fresh)
    run, answer = delivery.run, await core.runs.answer_of(delivery.run, TERMINAL)
    if arguments.json:
        print_json(as_record(run))
    else:
        print(with_notes(answer.notes, answer_text(answer)).rstrip(), flush=True)
    await core.runs.mark_collected(run, TERMINAL)
    summary = f"{duration(run.seconds or 0)}, {run_cost(run)}."
    if delivery.from_history:
        summary = f"{age_note(run)} Add --fresh for a new answer."
    print("", summary, *await core.budgets.warnings(), sep="\n", file=sys.stderr)
