"""Past and running questions: search, read, copy, export, cancel and delete."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QListWidget, QStackedWidget

from mcp_host.errors import TrayError
from mcp_host.exporting import as_markdown, export, markdown_body
from mcp_host.service import Snapshot
from mcp_host.store.run import Outcome, Run
from mcp_host.wording import counted, duration, run_cost, title_of
from tray_desktop.relay import Relay
from tray_desktop.widgets.answer_view import AnswerView
from tray_desktop.widgets.basics import Button, Card, CopyButton, Text, column, group, row
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page

_LISTED = 100
_FORMATS = {"Markdown (*.md)": ".md", "JSON (*.json)": ".json", "CSV (*.csv)": ".csv"}


class HistoryPage(Page):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._runs: list[Run] = []
        self._shown: Run | None = None
        self._listed_for: object = None
        self._search = QLineEdit(
            placeholderText="Search questions and answers", clearButtonEnabled=True
        )
        self._search.setAccessibleName("Search")
        self._pause = QTimer(
            self, singleShot=True, interval=150
        )  # one query for a burst of changes
        self._pause.timeout.connect(self._load)
        self._search.textChanged.connect(lambda: self._pause.start())
        self._export = Button("Export…", self._choose_export)
        self._notice = Notice()
        self._empty = Text("Loading…", "quiet")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._views = QStackedWidget()
        self._views.addWidget(Card(self._empty))
        self._views.addWidget(group(self._list_and_answer()))
        self.lay_out_to_fill("History", row(self._search, self._export), self._notice, self._views)
        self.setFocusProxy(self._search)
        relay.changed.connect(self._on_change)

    def _list_and_answer(self) -> QHBoxLayout:
        self._list = QListWidget()
        self._list.setObjectName("entries")
        self._list.setAccessibleName("Questions")
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._list.currentRowChanged.connect(self._show_entry)
        self._count = Text(role="quiet")
        self._title, self._facts = Text(role="strong"), Text(role="quiet")
        self._answer = AnswerView()
        self._copy = CopyButton("Copy", lambda: as_markdown(self._shown) if self._shown else "")
        self._cancel = Button("Cancel run", self._cancel_run)
        self._delete = Button("Delete…", self._confirm_deletion)
        buttons = row(self._copy, self._cancel, self._delete, None)
        entry = column(column(self._title, self._facts), self._answer, buttons, spacing=10)
        layout = row(column(self._list, self._count, spacing=6), entry, spacing=14)
        layout.setStretch(0, 2)
        layout.setStretch(1, 3)
        return layout

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._load()

    def _on_change(self, snapshot: Snapshot) -> None:
        news = (snapshot.today, snapshot.last_finished, [run.id for run, _ in snapshot.running])
        if self.isVisible() and news != self._listed_for and not self._pause.isActive():
            self._listed_for = news
            self._pause.start()

    def _load(self) -> None:
        query = self._search.text()
        searching = self._relay.service.with_core(lambda core: core.history.search(query, _LISTED))
        self._relay.when_done(searching, self._show_list, self._show_unavailable)

    def _show_list(self, runs: list[Run]) -> None:
        ids = [run.id for run in runs]
        selected = ids.index(self._shown.id) if self._shown and self._shown.id in ids else 0
        self._runs = runs
        self._list.blockSignals(True)
        self._list.clear()
        for run in runs:
            state = "" if run.outcome is Outcome.ANSWERED else f" · {run.outcome}"
            asked = datetime.fromtimestamp(run.started_at)
            self._list.addItem(
                f"{title_of(run, 120)}\n{asked:%d %b %H:%M} · {run.mode.title()}{state}"
            )
        self._list.setCurrentRow(selected)
        self._list.blockSignals(False)
        self._show_entry(selected)
        self._count.show_text(f"The latest {_LISTED}. Search for more." * (len(runs) == _LISTED))
        self._export.setEnabled(bool(runs))
        self._views.setCurrentIndex(bool(runs))
        nothing_yet = "Nothing has been asked yet.\nAnswers to your AI clients will appear here."
        self._empty.setText(
            "Nothing matches all of those words." if self._search.text().strip() else nothing_yet
        )

    def _show_unavailable(self, error: TrayError) -> None:
        self._show_list([])
        self._empty.setText(str(error))

    def _show_entry(self, index: int) -> None:
        run = self._runs[index] if 0 <= index < len(self._runs) else None
        if run is None or run == self._shown:
            return
        self._shown = run
        is_running = run.outcome is Outcome.RUNNING
        facts = ["still running"] if is_running else [duration(run.seconds or 0), run_cost(run)]
        self._title.setText(title_of(run, 140))
        self._facts.setText(" · ".join([f"From {run.client}", *facts]))
        self._answer.show_markdown(
            "*The answer will appear here.*" if is_running else markdown_body(run, 140),
            run.answer.sources if run.answer else (),
        )
        self._copy.setVisible(run.answer is not None)
        self._cancel.setVisible(is_running)
        self._delete.setVisible(not is_running)

    def _cancel_run(self) -> None:
        if run := self._shown:
            cancelling = self._relay.service.with_core(lambda core: core.runs.cancel(run.id))
            self._relay.when_done(cancelling, self._changed, self._failed)

    def _confirm_deletion(self) -> None:
        def delete(run_id: str) -> None:
            deleting = self._relay.service.with_core(lambda core: core.history.delete(run_id))
            self._relay.when_done(deleting, self._changed, self._failed)

        if run := self._shown:
            question = f"Delete “{title_of(run, 60)}” for good?"
            self._notice.say(Tone.WARNING, question, ("Delete", lambda: delete(run.id)))

    def _choose_export(self) -> None:
        suggestion = str(Path.home() / "Perplexity history")
        name, chosen = QFileDialog.getSaveFileName(self, "Export", suggestion, ";;".join(_FORMATS))
        if not name:
            return
        has_ending = name.lower().endswith(tuple(_FORMATS.values()))
        path, query = Path(name if has_ending else name + _FORMATS[chosen]), self._search.text()
        self._notice.say(Tone.INFO, "Exporting…")
        self._relay.when_done(
            self._relay.service.with_core(lambda core: export(core.history.every(query), path)),
            lambda count: self._notice.say(
                Tone.GOOD, f"Exported {counted(count, 'question')} to {path}."
            ),
            self._failed,
        )

    def _changed(self, _: object) -> None:
        self._notice.hide()
        self._load()

    def _failed(self, error: TrayError) -> None:
        self._notice.say(Tone.BAD, str(error))
