"""The choice of proxy: the system's, none, or one with its address and login."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QRadioButton, QWidget

from mcp_host.config.proxy_address import ProxyAddress
from mcp_host.config.sources import Configuration
from mcp_host.errors import SettingsError
from tray_desktop.widgets.basics import Text, column, group, row
from tray_desktop.widgets.setting_fields import form, override_note


class ProxyField(QWidget):
    edited = Signal()
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._choices = {
            "system": QRadioButton("Use the system's"),
            "none": QRadioButton("No proxy"),
            "manual": QRadioButton("Manual"),
        }
        self._address = QLineEdit(placeholderText="proxy.example.com:8080, or socks5://…")
        self._user = QLineEdit(placeholderText="Only if the proxy asks for one")
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self._manual = group(
            form(("Address", self._address), ("User name", self._user), ("Password", self.password))
        )
        self._note = Text(role="quiet")
        self._controls = group(
            column(row(*self._choices.values(), None, spacing=20), self._manual, spacing=12)
        )
        self.setLayout(column(self._controls, self._note, spacing=8))
        self._stored = self._entered()
        self._manual.hide()
        self._choices["manual"].toggled.connect(self._manual.setVisible)
        for choice in self._choices.values():
            choice.clicked.connect(self.edited)
        for line in (self._address, self._user, self.password):
            line.textEdited.connect(self.edited)
            line.returnPressed.connect(self.submitted)

    @property
    def is_edited(self) -> bool:
        return self._entered() != self._stored

    def read(self) -> tuple[dict[str, object], str]:
        """The changed setting, if any, and the password to store. Raises SettingsError."""
        if not self.is_edited:
            return {}, ""
        choice, address, user, password = self._entered()
        if choice != "manual":
            return {"proxy": choice}, ""
        try:
            proxy = ProxyAddress.parse(address)
        except ValueError as error:
            raise SettingsError(f"The proxy {error}.", "Nothing was changed.") from None
        proxy = replace(proxy, user=user.strip() or proxy.user)
        if password and not proxy.user:
            raise SettingsError("The proxy's password has no user name.", "Enter one too.")
        return {"proxy": proxy.url_without_password}, password or proxy.password

    def show_stored(self, configuration: Configuration, *, discard_edits: bool = False) -> None:
        note = override_note(configuration, "proxy")
        self._note.show_text(note)
        self._controls.setEnabled(not note)
        if self.is_edited and not discard_edits:
            return
        setting = configuration.settings.proxy
        proxy = None if setting in ("system", "none") else ProxyAddress.parse(setting)
        self._choices["manual" if proxy else setting].setChecked(True)
        self._address.setText(proxy.server if proxy else "")
        self._user.setText(proxy.user if proxy else "")
        self.password.setText(proxy.password if proxy else "")
        self.password.setPlaceholderText(
            "Leave empty to keep the saved one" if proxy and proxy.user else "Kept in the keyring"
        )
        self._stored = self._entered()

    def _entered(self) -> tuple[str, str, str, str]:
        choice = next((name for name, button in self._choices.items() if button.isChecked()), "")
        return choice, self._address.text(), self._user.text(), self.password.text()
