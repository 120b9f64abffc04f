"""The macOS build, against programs that only note how they were run. No Mac has run it."""

import base64
import json
import plistlib
import sys

import pytest
from PIL import Image

from installers import artwork, freezing, identity, macos, product, tools
from mcp_host import __version__
from support import needs

RECORDER = """#!{python}
import json, os, pathlib, sys
words = [pathlib.Path(sys.argv[0]).name, *sys.argv[1:]]
given = sys.stdin.read()
with open(os.environ["RECORD"], "a") as record:
    print(json.dumps({{"words": words, "given": given, "env": dict(os.environ)}}), file=record)
if "submit" in words:
    print(json.dumps({{"id": "42", "status": os.environ.get("VERDICT", "Accepted")}}))
elif "log" in words:
    print("The signature is invalid.")
elif given.startswith('"import"') and os.environ.get("WRONG_PASSWORD"):
    sys.exit(given)
"""
SIGNER = "Developer ID Application: Example (ABCDE12345)"
SECRETS = {
    "MACOS_CERTIFICATE": base64.b64encode(b"the certificate").decode(),
    "MACOS_CERTIFICATE_PASSWORD": "open sesame",
    "MACOS_NOTARY_KEY": "the notary's private key",
}
NAMES = {"MACOS_SIGNING_IDENTITY": SIGNER, "MACOS_NOTARY_KEY_ID": "K", "MACOS_NOTARY_ISSUER": "I"}


class Mac:
    def __init__(self, folder, monkeypatch):
        self._record, self._monkeypatch = folder / "record", monkeypatch
        (programs := folder / "bin").mkdir()
        for name in ("codesign", "ditto", "hdiutil", "security", "xcrun", "python"):
            (programs / name).write_text(RECORDER.format(python=sys.executable))
            (programs / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(programs))
        monkeypatch.setenv("RECORD", str(self._record))
        monkeypatch.setattr(sys, "executable", str(programs / "python"))
        monkeypatch.setattr(freezing.artwork, "draw_all", lambda _: None)
        monkeypatch.setattr(tools, "ROOT", folder)
        monkeypatch.setattr(tools, "BUILD", folder / "build")
        monkeypatch.setattr("platform.machine", lambda: "arm64")

    def build(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)
        return macos.pack(macos.freeze())

    @property
    def calls(self):
        lines = self._record.read_text().splitlines() if self._record.exists() else []
        return list(map(json.loads, lines))

    def steps(self):
        return [" ".join(call["words"]) for call in self.calls]


@pytest.fixture
def mac(tmp_path, monkeypatch):
    for name in (*SECRETS, *NAMES):
        monkeypatch.delenv(name, raising=False)
    return Mac(tmp_path, monkeypatch)


def test_without_credentials_the_image_holds_an_ad_hoc_app(mac, tmp_path):
    [image] = mac.build()
    assert image.name == f"perplexity-tray-{__version__}-macos-apple-silicon.dmg"
    programs = [call["words"][0] for call in mac.calls]
    assert programs == ["python", "codesign", "ditto", "hdiutil"]
    assert "signing-identity" not in mac.steps()[0]
    assert str((tmp_path / "build/macos/image/Applications").readlink()) == "/Applications"


def test_with_credentials_both_app_and_image_are_signed_notarised_and_stapled(mac):
    [image] = mac.build(**SECRETS, **NAMES)
    expected = [
        ("PyInstaller", f"--signing-identity={SIGNER}"),
        ("security delete-keychain",),
        ("notarytool submit", "Tray.zip"),
        ("stapler staple", "Tray.app"),
        ("hdiutil create",),
        (f"codesign --timestamp --sign {SIGNER} {image}",),
        ("security delete-keychain",),
        (f"notarytool submit {image}",),
        (f"stapler staple {image}",),
    ]
    steps = iter(mac.steps())
    for parts in expected:  # in this order
        assert any(all(part in step for part in parts) for step in steps), parts
    visible = str([(call["words"], call["env"]) for call in mac.calls])
    assert not [secret for secret in SECRETS.values() if secret in visible]
    assert any('"-P" "open sesame"' in call["given"] for call in mac.calls)


def test_a_refusal_by_apple_fails_the_build_with_its_reasons(mac):
    with pytest.raises(tools.BuildError, match="The signature is invalid"):
        mac.build(**SECRETS, **NAMES, VERDICT="Invalid")
    assert not [step for step in mac.steps() if "staple" in step]


def test_a_wrong_password_is_not_repeated_and_leaves_no_keychain(mac):
    with pytest.raises(tools.BuildError, match="security import") as failure:
        mac.build(**SECRETS, **NAMES, WRONG_PASSWORD="1")
    assert "sesame" not in str(failure.value)
    assert mac.steps()[-1].startswith("security delete-keychain")


def test_half_the_credentials_stop_it_before_any_work(mac):
    with pytest.raises(tools.BuildError, match="MACOS_NOTARY_KEY_ID"):
        mac.build(MACOS_NOTARY_KEY="key", MACOS_SIGNING_IDENTITY=SIGNER)
    assert mac.calls == []


def test_the_property_lists_make_a_menu_bar_app_of_this_version():
    info = plistlib.loads(plistlib.dumps(identity.info_plist()))
    assert (info["LSUIElement"], info["LSBackgroundOnly"]) == (True, False)
    assert info["LSMinimumSystemVersion"] == "14.4"
    assert (info["CFBundleExecutable"], info["CFBundleVersion"]) == (product.COMMAND, __version__)
    entitlements = plistlib.loads((tools.PACKAGING / "macos/entitlements.plist").read_bytes())
    assert "com.apple.security.get-task-allow" not in entitlements  # Apple refuses to notarise it


def test_the_icon_has_every_size_and_a_clear_margin(tmp_path):
    if not needs.qt_loads():
        needs.missing("Qt's system libraries")
    artwork.draw_all(tmp_path / "artwork")
    with Image.open(tmp_path / "artwork/app.icns") as icon:
        assert (512, 512, 2) in icon.info["sizes"]
        assert icon.convert("RGBA").getchannel("A").getbbox() == (99, 99, 925, 925)
