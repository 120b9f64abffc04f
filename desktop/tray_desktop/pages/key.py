"""Adds, replaces or removes the API key."""

from typing import TYPE_CHECKING

from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLineEdit

from mcp_host.config.api_key import KEYS_URL
from mcp_host.config.credentials import Origin
from mcp_host.errors import KeyRejected, KeyringUnavailable, NoKey, TrayError
from mcp_host.health.status import Status, Subject
from mcp_host.service import Snapshot
from tray_desktop import icons
from tray_desktop.relay import Relay
from tray_desktop.widgets.basics import Button, Card, Picture, Text, column, row
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page

if TYPE_CHECKING:
    from mcp_host.core import SavedKey

_STATES = {
    Origin.KEYRING: (
        "A key is saved",
        "It is in the system keyring, and your clients never see it.",
    ),
    Origin.THIS_RUN: ("A key is in use for this run only", "It is forgotten when you quit."),
    Origin.ENVIRONMENT: (
        "The key comes from PERPLEXITY_API_KEY",
        "While that variable is set, it is used instead of a key saved here.",
    ),
}


class KeyPage(Page):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._badge = Picture(18)
        self._state = Text(role="strong")
        self._state_detail = Text(role="quiet")
        self._remove = Button("Remove", self._confirm_removal)
        self._field = QLineEdit(placeholderText="pplx-…", echoMode=QLineEdit.EchoMode.Password)
        self._field.setAccessibleName("API key")
        self._save = Button("Save", self._save_key, "primary")
        self._field.returnPressed.connect(self._save.click)
        self._field.textChanged.connect(lambda text: self._save.setEnabled(bool(text.strip())))
        self._save.setEnabled(False)
        self._notice = Notice()
        self._state_card = Card(
            row(self._badge, column(self._state, self._state_detail), self._remove)
        )
        get_key = Button(
            "Get a key from Perplexity", lambda: QDesktopServices.openUrl(KEYS_URL), "link"
        )
        entry = Card(
            column(
                Text("Paste a key", "strong"),
                Text("It is checked with Perplexity before it is saved. That is free.", "quiet"),
            ),
            row(self._field, self._save),
            row(get_key, None),
        )
        entry.setEnabled(not relay.service.sources.demo)
        self.lay_out(
            "API key",
            "Answers are paid for with Perplexity API credit, which is bought separately from a "
            "Pro or Max plan.",
            self._state_card,
            entry,
            self._notice,
        )
        self.setFocusProxy(self._field)
        relay.follow(self._show)

    def _show(self, snapshot: Snapshot) -> None:
        icon, state, detail = self._describe(snapshot)
        self._badge.show_icon(icons.badge(icon))
        self._state.setText(state)
        self._state_detail.setText(detail)
        self._state_card.setVisible(bool(state))
        is_removable = snapshot.key_origin in (Origin.KEYRING, Origin.THIS_RUN)
        self._remove.setVisible(is_removable and snapshot.configuration.settings.backend == "agent")

    def _describe(self, snapshot: Snapshot) -> tuple[str, str, str]:
        if self._relay.service.sources.demo:
            return "working", "The demo needs no key", "To add one, quit and start without --demo."
        if snapshot.configuration.settings.backend == "sonar":
            return "idle", "Not in use", "Answers come from a Sonar proxy; see the Network page."
        for check in snapshot.health.checks if snapshot.health else ():
            if check.code == NoKey.code:
                return "checking", "", ""
            if check.code == KeyRejected.code:
                return "broken", "Perplexity rejected the key", "Paste a new one below."
            if check.name is Subject.KEY and check.status is not Status.WORKING:
                return "broken", "The key cannot be read", f"{check.detail} {check.remedy}"
        return (
            ("working", *_STATES[snapshot.key_origin])
            if snapshot.key_origin
            else ("checking", "", "")
        )

    def _save_key(self, *, this_run_only: bool = False) -> None:
        self._save.setEnabled(False)
        self._notice.say(Tone.INFO, "Checking the key…")
        saving = self._relay.service.save_key(self._field.text(), this_run_only=this_run_only)
        self._relay.when_done(saving, self._saved, self._not_saved)

    def _saved(self, saved: "SavedKey") -> None:
        self._field.setText("")  # unlike clear(), this leaves nothing to undo
        onward = ("Next: connect your AI clients", lambda: self.page_requested.emit("clients"))
        self._notice.say(Tone.GOOD if saved.verified else Tone.WARNING, saved.message, onward)

    def _not_saved(self, error: TrayError) -> None:
        self._save.setEnabled(True)
        if isinstance(error, KeyringUnavailable):
            self._notice.say(
                Tone.WARNING,
                f"The key was not saved. {error} You can also set the environment variable "
                "PERPLEXITY_API_KEY, or use this key until you quit.",
                ("Use for this run only", lambda: self._save_key(this_run_only=True)),
            )
        elif isinstance(error, KeyRejected):
            self._notice.say(Tone.BAD, f"{error.what} Copy the whole key again, or make a new one.")
        else:
            self._notice.say(Tone.BAD, str(error))

    def _confirm_removal(self) -> None:
        self._notice.say(
            Tone.WARNING,
            "Perplexity shows a key only once, so you may have to make a new one afterwards.",
            ("Remove the key", self._remove_key),
        )

    def _remove_key(self) -> None:
        self._relay.when_done(
            self._relay.service.remove_key(),
            lambda _: self._notice.say(Tone.INFO, "The key is removed."),
            lambda error: self._notice.say(Tone.BAD, str(error)),
        )
