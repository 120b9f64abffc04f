"""The menu-bar app, in a disk image from which it is dragged to Applications."""

import platform
import sys
import time
from pathlib import Path

from installers import apple, freezing, product, tools

_CHIPS = {"arm64": "apple-silicon", "x86_64": "intel"}


def freeze() -> Path:
    with apple.signing_identity() as identity:
        # PyInstaller signs each library and then the bundle: ad hoc, unless it has an identity.
        options = [f"--signing-identity={identity}"] if identity else []
        return freezing.freeze("macos", *options).with_name(f"{product.NAME}.app")


def pack(app: Path) -> list[Path]:
    tools.run("codesign", "--verify", "--deep", "--strict", app)
    if apple.can_notarise():  # the app too, so that its copy opens without a network
        archive = app.with_suffix(".zip")
        tools.run("ditto", "-c", "-k", "--keepParent", app, archive)
        apple.notarise(archive, app)

    tools.say("Packing the disk image")
    content = tools.emptied(app.with_name("image"))
    tools.run("ditto", app, content / app.name)
    (content / "Applications").symlink_to("/Applications")
    chip = _CHIPS[platform.machine()]
    image = product.DIST / f"{product.COMMAND}-{product.VERSION}-macos-{chip}.dmg"
    form = ("-fs", "HFS+", "-format", "ULMO", "-volname", product.NAME)
    _retry_while_locked("hdiutil", "create", "-ov", *form, "-srcfolder", content, image)

    with apple.signing_identity() as identity:
        if identity:
            tools.run("codesign", "--timestamp", "--sign", identity, image)
    if apple.can_notarise():
        apple.notarise(image, image)
    else:
        print("It is not notarised, so Gatekeeper will warn about it.", file=sys.stderr)
    return [image]


def _retry_while_locked(*command: str | Path) -> None:
    """hdiutil says "Resource busy" while macOS scans the new files for malware."""
    for seconds in (5, 15, 30, 60):
        try:
            tools.run(*command)
        except tools.BuildError as error:
            if "busy" not in str(error):
                raise
            time.sleep(seconds)
        else:
            return
    tools.run(*command)
