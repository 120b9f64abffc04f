"""Stores the keys and settings that a person enters."""

from collections.abc import Mapping

from mcp_host.clients.key_import import KeyImport
from mcp_host.config.alert_settings import SECRET_SETTINGS
from mcp_host.config.api_key import SavedKey, clean_api_key, looks_like_perplexity_key
from mcp_host.config.changes import save_changes
from mcp_host.config.credentials import VARIABLES, Credentials, Secret
from mcp_host.config.live_settings import LiveSettings
from mcp_host.config.os_keyring import OsKeyring
from mcp_host.errors import KeyRejected, SettingsError, TrayError
from mcp_host.redaction import register_secret
from mcp_host.upstream.gateway import Gateway


class SettingsWriter:
    """Checks and stores settings and keys, for the window and the commands alike."""

    def __init__(self, settings: LiveSettings, gateway: Gateway, credentials: Credentials) -> None:
        self._settings, self._gateway, self._credentials = settings, gateway, credentials

    async def save_settings(
        self, changes: Mapping[str, object], secrets: Mapping[Secret, str], *, this_run_only: bool
    ) -> None:
        if any(secrets.values()) or changes.keys() & SECRET_SETTINGS:
            self._refuse_in_demo()
        await save_changes(
            self._settings.sources.file,
            self._credentials,
            changes,
            secrets,
            this_run_only=this_run_only,
        )

    async def save_key(self, pasted: str, *, this_run_only: bool = False) -> SavedKey:
        """Check and store a key. One that Perplexity rejects never replaces a good one."""
        self._refuse_in_demo()
        key = clean_api_key(pasted)
        warning = await self._check_key(key)
        await self._credentials.store(Secret.API_KEY, key, this_run_only=this_run_only)
        if VARIABLES[Secret.API_KEY] in self._settings.configuration.environment:
            warning += f" {VARIABLES[Secret.API_KEY]} is set, and is used instead while it is."
        place = "kept for this run only" if this_run_only else "saved in the system keyring"
        message = f"The key is {place}.{warning}" if warning else f"The key works, and is {place}."
        return SavedKey(message, verified=not warning)

    async def import_key(self, key: str) -> KeyImport:
        """Store a key from a client's file, unless that would replace another that works."""
        # The demo never reads the keyring, and refuses to save.
        is_demo = self._settings.sources.demo
        earlier = None if is_demo else await OsKeyring().read(Secret.API_KEY.value)
        if not earlier or earlier == key:
            return KeyImport((await self.save_key(key)).message, in_keyring=True)
        register_secret(earlier)
        try:
            await self._check_key(earlier)
        except KeyRejected:
            saved = await self.save_key(key)
            message = f"{saved.message} It replaces one that Perplexity rejects."
            return KeyImport(message, in_keyring=True)
        message = "The system keyring already holds a different key, which is kept."
        return KeyImport(message, in_keyring=False)

    async def remove_key(self, secret: Secret = Secret.API_KEY) -> None:
        self._refuse_in_demo()
        await self._credentials.remove(secret)

    async def _check_key(self, key: str) -> str:
        """Try the key for free, and return a warning if it is not proven. Raises KeyRejected."""
        if self._settings.current.backend == "sonar":  # a stored key never goes to a Sonar proxy
            return " It is neither checked nor used while answers come from a Sonar proxy."
        try:
            await self._gateway.check_access(await self._gateway.grant(key))
        except KeyRejected as error:
            odd = "" if looks_like_perplexity_key(key) else " Its keys start with pplx-."
            raise KeyRejected(f"{error.what}{odd} It was not saved.", error.remedy) from None
        except TrayError as error:
            return f" The check did not pass: {error}"
        return ""

    def _refuse_in_demo(self) -> None:
        if self._settings.sources.demo:
            raise SettingsError("The demo uses no key.", "Quit, and start without --demo.")
