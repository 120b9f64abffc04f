"""Stores a key that was found in a client's file, unless that would lose another."""

from mcp_host.app.core import Core
from mcp_host.clients.key_import import KeyImport
from mcp_host.config.credentials import Secret
from mcp_host.config.os_keyring import OsKeyring
from mcp_host.errors import KeyRejected, TrayError
from mcp_host.redaction import register_secret
from mcp_host.upstream.gateway import Grant


async def import_key(core: Core, key: str) -> KeyImport:
    # The demo never reads the keyring, and refuses to save.
    earlier = None if core.sources.demo else await OsKeyring().read(Secret.API_KEY.value)
    note = ""
    if earlier and earlier != key:
        register_secret(earlier)
        if not await _is_rejected(core, earlier):
            return KeyImport(
                "The system keyring already holds a different key, which is kept.", False
            )
        note = " It replaces one that Perplexity rejects."
    return KeyImport((await core.settings_writer.save_key(key)).message + note, True)


async def _is_rejected(core: Core, key: str) -> bool:
    if core.engine.settings.backend == "sonar":  # a stored key never goes to a Sonar proxy
        return False
    try:
        core.engine.require_settings()
        await core.engine.check_access(Grant(core.engine.configuration, key))
    except TrayError as error:
        return isinstance(error, KeyRejected)
    return False
