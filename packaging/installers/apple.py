"""Signing and notarising, with credentials from the environment. No secret becomes an argument."""

import base64
import json
import os
import secrets
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from installers import tools

_IDENTITY = "MACOS_SIGNING_IDENTITY"
_CERTIFICATE = ("MACOS_CERTIFICATE", "MACOS_CERTIFICATE_PASSWORD")
_NOTARY = ("MACOS_NOTARY_KEY", "MACOS_NOTARY_KEY_ID", "MACOS_NOTARY_ISSUER")


def can_notarise() -> bool:
    return _given(_NOTARY)


@contextmanager
def signing_identity() -> Iterator[str]:
    """Empty for ad hoc. Without a certificate, the identity must be in the person's keychain."""
    can_notarise()  # a missing variable is told before the slow steps
    with _keychain() if _given(_CERTIFICATE) else nullcontext():
        yield os.environ.get(_IDENTITY, "")


def notarise(upload: Path, stapled: Path) -> None:
    tools.say(f"Waiting for Apple to notarise {upload.name}")
    key, key_id, issuer = (os.environ[name] for name in _NOTARY)
    with tempfile.TemporaryDirectory() as private:
        (key_file := Path(private, "key.p8")).write_text(key, "utf-8")
        account = ("--key", key_file, "--key-id", key_id, "--issuer", issuer)
        submit = ("xcrun", "notarytool", "submit", upload, "--wait", "--output-format", "json")
        verdict = json.loads(tools.run(*submit, *account))
        if verdict["status"] != "Accepted":  # which its exit code does not tell
            reasons = tools.run("xcrun", "notarytool", "log", verdict["id"], *account)
            raise tools.BuildError(
                f"{reasons}\nApple did not notarise {upload.name}. "
                "Mend what it reports, then build again."
            )
    tools.run("xcrun", "stapler", "staple", stapled)


def _given(names: tuple[str, ...]) -> bool:
    if not any(map(os.environ.get, names)):
        return False
    if missing := [name for name in (*names, _IDENTITY) if not os.environ.get(name)]:
        raise tools.BuildError(
            f"Some signing credentials are given, but not {', '.join(missing)}. "
            "Set them all, or none for an ad hoc build."
        )
    return True


@contextmanager
def _keychain() -> Iterator[None]:
    """A keychain with just the certificate, which is deleted afterwards."""
    certificate, its_password = (os.environ[name] for name in _CERTIFICATE)
    password = secrets.token_hex()
    others = shlex.split(tools.run("security", "list-keychains", "-d", "user"))
    with tempfile.TemporaryDirectory() as private:
        keychain, file = f"{private}/signing.keychain-db", Path(private, "certificate.p12")
        try:
            file.write_bytes(base64.b64decode(certificate))
        except ValueError:
            raise tools.BuildError(
                f"{_CERTIFICATE[0]} is not base64. Set it to the output of `base64 -i FILE.p12`."
            ) from None
        _privately("create-keychain", "-p", password, keychain)
        try:
            _privately("unlock-keychain", "-p", password, keychain)
            tools.run("security", "set-keychain-settings", keychain)  # so that it stays unlocked
            signer = ("-T", "/usr/bin/codesign")
            _privately("import", str(file), "-k", keychain, "-P", its_password, *signer)
            _privately(
                "set-key-partition-list", "-S", "apple-tool:,apple:", "-k", password, keychain
            )
            tools.run("security", "list-keychains", "-d", "user", "-s", keychain, *others)
            yield
        finally:
            tools.run("security", "delete-keychain", keychain)  # from the search list too


def _privately(*words: str) -> None:
    """With -i, `security` reads its command from standard input. What it says may quote that."""
    quoted = ('"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"' for word in words)
    try:
        tools.run("security", "-i", given=" ".join(quoted) + "\n")
    except tools.BuildError:
        raise tools.BuildError(
            f"`security {words[0]}` failed. Check {' and '.join(_CERTIFICATE)}, then build again."
        ) from None
