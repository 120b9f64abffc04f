"""The Activity page's view of one thread, a turn at a time."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from mcp_host.formatting.markdown import as_markdown, escape_markdown, markdown_body
from mcp_host.formatting.text import duration, run_cost, title_of
from mcp_host.models.modes import QUESTION_MODES
from mcp_host.models.run import Outcome, Run
from tray_desktop.state.labels import client_title
from tray_desktop.widgets.answer_view import AnswerView
from tray_desktop.widgets.basics import Button, CopyButton, Text, column, group, row

_TITLE_CHARACTERS = 90


class RunView(QWidget):
    """Shows a question with its answer, and the buttons that act on it."""

    turn_chosen = Signal(Run)
    repeat_requested = Signal(Run)
    cancel_requested = Signal(Run)
    deletion_requested = Signal(Run)

    def __init__(self) -> None:
        super().__init__()
        self.run: Run | None = None
        self._activity = ""
        self._title, self._facts = Text(role="strong", verbatim=True), Text(role="quiet")
        self._answer = AnswerView()
        self._copy = CopyButton("Copy", lambda: as_markdown(self.run) if self.run else "")
        self._repeat = Button("Ask again", lambda: self.repeat_requested.emit(self.run))
        self._cancel = Button("Cancel run", lambda: self.cancel_requested.emit(self.run))
        self._delete = Button("Delete…", lambda: self.deletion_requested.emit(self.run))
        buttons = row(self._copy, self._repeat, self._cancel, None, self._delete, spacing=8)
        self.turns: list[Run] = []
        self._index, self._place = 0, Text(role="quiet")
        self._earlier = Button("Earlier", lambda: self._step(-1))
        self._later = Button("Later", lambda: self._step(1))
        self._stepper = group(row(self._place, self._earlier, self._later, spacing=8))
        heading = column(self._title, self._facts)
        self.setLayout(column(self._stepper, heading, self._answer, buttons, spacing=8))

    def show_thread(self, turns: list[Run], run_id: str) -> None:
        """Show that turn of the thread, or else the last."""
        index = next((i for i, run in enumerate(turns) if run.id == run_id), len(turns) - 1)
        self.turns, self._index = turns, index
        self._stepper.setVisible(len(turns) > 1)
        self._place.setText(f"Turn {index + 1} of {len(turns)}")
        self._earlier.setEnabled(index > 0)
        self._later.setEnabled(index < len(turns) - 1)
        self._show_run(turns[index])

    def _step(self, step: int) -> None:
        run = self.turns[self._index + step]
        self.show_thread(self.turns, run.id)
        self.turn_chosen.emit(run)

    def _show_run(self, run: Run) -> None:
        if run == self.run:
            return  # or the reader would lose their place
        self.run, self._activity = run, ""
        is_running = run.outcome is Outcome.RUNNING
        facts = ["Running"] if is_running else [duration(run.seconds or 0), run_cost(run)]
        if run.outcome is Outcome.REFUSED:
            facts = ["Not sent", "free"]
        self._title.setText(title_of(run, _TITLE_CHARACTERS))
        self._facts.setText(" · ".join([*facts, f"from {client_title(run.client)}"]))
        if is_running:
            self.show_progress("Waiting for Perplexity")
        else:
            body = markdown_body(run, _TITLE_CHARACTERS) or "*Only its cost was kept.*"
            self._answer.show_markdown(body, run.answer.sources if run.answer else ())
        self._copy.setVisible(run.answer is not None)
        self._repeat.setVisible(
            not is_running and run.mode in QUESTION_MODES and bool(run.as_question)
        )
        self._cancel.setVisible(is_running)
        self._delete.setVisible(not is_running)

    def show_progress(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            self._answer.show_markdown(
                f"{escape_markdown(activity)}…\n\n*The answer will appear here.*"
            )
