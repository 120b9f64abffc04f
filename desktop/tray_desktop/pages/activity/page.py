"""The Activity page."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QLineEdit, QStackedWidget

from mcp_host.errors import RunCancelled, TrayError
from mcp_host.formatting.text import counted, title_of
from mcp_host.models.modes import MODES
from mcp_host.models.question import Question
from mcp_host.models.run import Outcome, Run, Selection, Thread
from mcp_host.service import Snapshot
from tray_desktop.pages.activity.ask_box import AskBox
from tray_desktop.pages.activity.run_list import RunList
from tray_desktop.pages.activity.run_view import RunView
from tray_desktop.state.labels import client_title
from tray_desktop.state.relay import Relay
from tray_desktop.widgets.basics import Button, Card, Choice, Text, column, divider, group, row
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page

_LISTED = 100
_FORMATS = {"Markdown (*.md)": ".md", "JSON (*.json)": ".json", "CSV (*.csv)": ".csv"}
_FILTERS = {  # by mode/outcome
    "": "Everything",
    **{f"{mode}/": info.title for mode, info in MODES.items()},
    **{f"/{outcome}": outcome.title() for outcome in Outcome},
}


class ActivityPage(Page):
    """Joins the Ask box, the search and its filters, the list of runs and the answer."""

    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._wanted_thread = self._wanted_turn = ""
        self._selected: Thread | None = None
        self._listed_for: object = None
        self._asked_here: dict[str, Run] = {}  # shown even where history keeps no text
        self.ask_box = AskBox()
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search")
        self._filter = Choice("Show", _FILTERS)
        self._client = Choice("Client", {"": "All clients"})
        self._export = Button("Export…", self._choose_export)
        self._notice = Notice(closable=True)
        self._list, self._view = RunList(), RunView()
        self._more = Text(role="quiet")
        self._empty = Text("Loading…", "quiet")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        entries = row(column(self._list, self._more, spacing=6), self._view, spacing=14)
        entries.setStretch(0, 2)
        entries.setStretch(1, 3)
        self._views = QStackedWidget()
        self._views.addWidget(Card(self._empty))
        self._views.addWidget(group(entries))
        finder = row(self.search, self._filter, self._client, self._export, spacing=8)
        self.lay_out_to_fill("Activity", self.ask_box, divider(), finder, self._notice, self._views)
        self.setFocusProxy(self.ask_box)

        # One query serves a whole burst of typing or of calls.
        self._debounce = QTimer(self, singleShot=True, interval=150)
        self._debounce.timeout.connect(self._load)
        self.search.textChanged.connect(lambda: self._debounce.start())
        self._filter.activated.connect(self._load)
        self._client.activated.connect(self._load)
        self._list.chosen.connect(self._choose)
        self._view.turn_chosen.connect(self._remember)
        self.ask_box.asked.connect(self._ask)
        self._view.repeat_requested.connect(lambda run: self.ask_box.offer(run.as_question))
        self._view.cancel_requested.connect(self._cancel)
        self._view.deletion_requested.connect(self._confirm_deletion)
        relay.changed.connect(self._on_change)

    def reveal(self, run_id: str) -> None:
        """Clear the filters and select that run, or the newest if the id is empty."""
        self._wanted_thread = self._wanted_turn = run_id
        self.search.clear()
        self._filter.choose("")
        self._client.choose("")
        self._debounce.start()
        if run_id:  # it may be a follow-up, which is listed under its thread
            self._relay.when_done(self._relay.service.thread_of(run_id), self._find, lambda _: None)

    def _find(self, turns: list[Run]) -> None:
        for run in turns:
            if run.id == self._wanted_turn:
                self._remember(run)
                self._debounce.start()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._load()

    def _on_change(self, snapshot: Snapshot) -> None:
        inputs = (snapshot.today, snapshot.last_finished, snapshot.calls_under_way)
        if self.isVisible() and inputs != self._listed_for and not self._debounce.isActive():
            self._listed_for = inputs
            self._debounce.start()
        shown = self._view.run
        for run, activity in snapshot.running:
            # The snapshot may be a moment older than the list.
            if shown and run.id == shown.id and shown.outcome is Outcome.RUNNING:
                self._view.show_progress(activity)

    def _selection(self) -> Selection:
        mode, _, outcome = self._filter.chosen.partition("/")
        return Selection(self.search.text(), mode, self._client.chosen, outcome)

    def _load(self) -> None:
        selection, service = self._selection(), self._relay.service
        searching = service.search_history(selection, _LISTED)
        self._relay.when_done(searching, self._show_list, self._show_unavailable)
        self._relay.when_done(service.history_clients(), self._show_clients, lambda _: None)

    def _show_clients(self, clients: list[str]) -> None:
        self._client.offer(
            {"": "All clients", **{client: client_title(client) for client in clients}}
        )

    def _show_list(self, threads: list[Thread]) -> None:
        threads = [
            Thread(self._with_text(t.first), self._with_text(t.latest), t.turns) for t in threads
        ]
        if selected := self._list.show_threads(threads, self._wanted_thread):
            self._show_thread(selected)
        self._more.show_text(
            f"The latest {_LISTED}. Search for more." if len(threads) == _LISTED else ""
        )
        self._export.setEnabled(bool(threads))
        self._views.setCurrentIndex(bool(threads))
        nothing_yet = "Nothing has been asked yet.\nAsk above, or from one of your AI clients."
        is_narrowed = self._selection() != Selection()
        self._empty.setText("Nothing matches." if is_narrowed else nothing_yet)

    def _show_unavailable(self, error: TrayError) -> None:
        self._show_list([Thread(run, run) for run in reversed(self._asked_here.values())])
        self._empty.setText(str(error))

    def _with_text(self, run: Run) -> Run:
        return self._asked_here.get(run.id, run)

    def _choose(self, thread: Thread) -> None:
        self._remember(thread.latest)
        self._show_thread(thread)

    def _remember(self, run: Run) -> None:
        self._wanted_thread, self._wanted_turn = run.thread_id, run.id

    def _show_thread(self, thread: Thread) -> None:
        def show(turns: list[Run]) -> None:
            if turns and thread is self._selected:  # or the person has moved on meanwhile
                is_wanted = self._wanted_thread == thread.latest.thread_id
                turn = self._wanted_turn if is_wanted else thread.latest.id
                self._view.show_thread([*map(self._with_text, turns)], turn)
                self._on_change(self._relay.snapshot)

        self._selected = thread
        if thread.turns == 1:
            show([thread.latest])
        else:
            reading = self._relay.service.thread_of(thread.latest.id)
            self._relay.when_done(reading, show, self._notice.show_error)

    def _ask(self, question: Question) -> None:
        def answered(run: Run) -> None:
            self._asked_here[run.id] = run
            self._load()

        def failed(error: TrayError) -> None:
            if not isinstance(error, RunCancelled):
                if self.ask_box.is_empty:
                    self.ask_box.offer(question)
                self._notice.show_error(error)

        self._notice.hide()
        self.reveal("")
        self._relay.when_done(self._relay.service.ask(question), answered, failed)

    def _cancel(self, run: Run) -> None:
        self._relay.cancel_run(run.id, self._notice.show_error, then=self._load)

    def _confirm_deletion(self, run: Run) -> None:
        turns = self._view.turns

        def delete() -> None:
            for turn in turns:
                self._asked_here.pop(turn.id, None)
            deleting = self._relay.service.delete_thread(run.id)
            self._relay.when_done(deleting, lambda _: self._load(), self._notice.show_error)

        rest = f" and its {counted(len(turns) - 1, 'follow-up')}" if turns[1:] else ""
        self._notice.ask(f"Delete “{title_of(turns[0], 60)}”{rest} for good?", "Delete", delete)

    def _choose_export(self) -> None:
        suggestion = str(Path.home() / "Perplexity history")
        name, chosen = QFileDialog.getSaveFileName(self, "Export", suggestion, ";;".join(_FORMATS))
        if not name:
            return
        has_ending = name.lower().endswith(tuple(_FORMATS.values()))
        path = Path(name if has_ending else name + _FORMATS[chosen])
        if not has_ending and path.exists():  # the dialog asked about another name
            question = f"{path.name} already exists. Replace it?"
            self._notice.ask(question, "Replace", lambda: self._export_to(path))
        else:
            self._export_to(path)

    def _export_to(self, path: Path) -> None:
        def exported(count: int) -> None:
            self._notice.say(Tone.GOOD, f"Exported {counted(count, 'question')} to {path}.")

        self._notice.say(Tone.INFO, "Exporting…")
        writing = self._relay.service.export_history(self._selection(), path)
        self._relay.when_done(writing, exported, self._notice.show_error)
