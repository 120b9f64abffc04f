"""The button that writes all that the search and the filters match to one file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from mcp_host.formatting.text import counted
from mcp_host.models.run import Selection
from tray_desktop.state.relay import Relay
from tray_desktop.widgets.basics import Button
from tray_desktop.widgets.notice import Notice, Tone

_FORMATS = {"Markdown (*.md)": ".md", "JSON (*.json)": ".json", "CSV (*.csv)": ".csv"}


class ExportButton(Button):
    """Asks for a file, and exports the selection to it."""

    def __init__(self, relay: Relay, notice: Notice, selection: Callable[[], Selection]) -> None:
        super().__init__("Export this list…", lambda: self._choose_file(selection()))
        self._relay, self._notice = relay, notice
        self.setToolTip("Save every question that matches, with its answer and cost, in one file")

    def _choose_file(self, selection: Selection) -> None:
        suggestion = str(Path.home() / "Perplexity history")
        name, chosen = QFileDialog.getSaveFileName(
            self, "Export this list", suggestion, ";;".join(_FORMATS)
        )
        if not name:
            return
        has_ending = name.lower().endswith(tuple(_FORMATS.values()))
        path = Path(name if has_ending else name + _FORMATS.get(chosen, ".md"))
        if not has_ending and path.exists():  # the dialog asked about another name
            question = f"{path.name} already exists. Replace it?"
            self._notice.ask(question, "Replace", lambda: self._export(selection, path))
        else:
            self._export(selection, path)

    def _export(self, selection: Selection, path: Path) -> None:
        def exported(count: int) -> None:
            self._notice.say(Tone.GOOD, f"Exported {counted(count, 'question')} to {path}.")

        self._notice.say(Tone.INFO, "Exporting…")
        writing = self._relay.service.export_history(selection, path)
        self._relay.when_done(writing, exported, self._notice.show_error)
