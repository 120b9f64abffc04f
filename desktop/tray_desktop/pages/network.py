"""Proxy, timeouts and port."""

from mcp_host.errors import KeyringUnavailable, TrayError
from mcp_host.health.status import Health, Subject
from mcp_host.service import Snapshot
from tray_desktop.relay import Relay
from tray_desktop.widgets.basics import Button, Card, Text, column, row
from tray_desktop.widgets.notice import Notice, Tone
from tray_desktop.widgets.page import Page
from tray_desktop.widgets.proxy_field import ProxyField
from tray_desktop.widgets.setting_fields import SettingField, form


class NetworkPage(Page):
    def __init__(self, relay: Relay) -> None:
        super().__init__()
        self._relay = relay
        self._proxy = ProxyField()
        timeout = SettingField("timeout_seconds", narrow=True)
        research = SettingField("research_timeout_seconds", narrow=True)
        port = SettingField("port", "Connected clients follow a change by themselves.", narrow=True)
        self._fields = (timeout, research, port)
        self._apply = Button("Apply", self._save, "primary")
        self._revert = Button("Revert", self._discard_edits)
        self._notice = Notice()
        for field in (self._proxy, *self._fields):
            field.edited.connect(self._on_edit)
            field.submitted.connect(self._apply.click)
        self.lay_out(
            "Network",
            "",
            Text("Proxy", "section"),
            Card(self._proxy),
            Text("Give up on a call after", "section"),
            Card(form(("Most questions", timeout), ("Deep research", research))),
            Text("Local server", "section"),
            Card(form(("Port", port))),
            footer=column(self._notice, row(None, self._revert, self._apply), spacing=10),
        )
        relay.follow(self._show)

    def _show(self, snapshot: Snapshot, *, discard_edits: bool = False) -> None:
        for field in (self._proxy, *self._fields):
            field.show_stored(snapshot.configuration, discard_edits=discard_edits)
        self._enable_buttons()

    def _discard_edits(self) -> None:
        self._notice.hide()
        self._show(self._relay.snapshot, discard_edits=True)

    def _on_edit(self) -> None:
        self._notice.hide()
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        edited = self._proxy.is_edited or any(field.changes for field in self._fields)
        self._apply.setEnabled(edited)
        self._revert.setEnabled(edited)

    def _save(self, *, this_run_only: bool = False) -> None:
        try:
            changes, password = self._proxy.read()
        except TrayError as error:
            self._not_saved(error)
            return
        for field in self._fields:
            changes |= field.changes
        self._notice.say(Tone.INFO, "Applying, and checking the connection…")
        self.body.setEnabled(False)
        saving = self._relay.service.save_settings(changes, password, this_run_only=this_run_only)
        self._relay.when_done(saving, self._saved, self._not_saved)

    def _saved(self, health: Health) -> None:
        self.body.setEnabled(True)
        self._discard_edits()
        remarks = [
            check.detail
            for check in health.checks
            if check.remedy and check.name is not Subject.KEY
        ]
        self._notice.say(Tone.WARNING if remarks else Tone.GOOD, " ".join(["Applied.", *remarks]))

    def _not_saved(self, error: TrayError) -> None:
        self.body.setEnabled(True)
        if isinstance(error, KeyringUnavailable):
            self._notice.say(
                Tone.WARNING,
                f"The proxy's password could not be stored, so nothing was changed. {error}",
                ("Use the password for this run only", lambda: self._save(this_run_only=True)),
            )
        else:
            self._notice.say(Tone.BAD, str(error))
