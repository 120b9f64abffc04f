"""The build's own guards."""

import hashlib
import sys

import pytest

from installers import licences, product, pruning, tools, windows
from support.processes import run

BUILD = [sys.executable, tools.PACKAGING / "build.py"]


def test_a_tag_that_is_not_the_version_builds_nothing():
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")
    done = run(system, command=BUILD, RELEASE_TAG="v99.0.0")
    assert (done.returncode, "The tag is v99.0.0" in done.stderr) == (1, True)


def test_it_says_what_it_cannot_build_here():
    done = run("linux" if sys.platform == "darwin" else "macos", command=BUILD)
    assert (done.returncode, "cannot be built on this system" in done.stderr) == (1, True)


def test_an_installer_gets_a_checksum_unless_it_has_grown_too_big(tmp_path):
    (installer := tmp_path / "setup.exe").write_bytes(b"small")
    product.release(installer)
    expected = f"{hashlib.sha256(b'small').hexdigest()}  setup.exe\n"
    assert (tmp_path / "setup.exe.sha256").read_bytes() == expected.encode()
    installer.write_bytes(bytes(38_000_001))
    with pytest.raises(tools.BuildError, match="may be 38"):
        product.release(installer)


@pytest.mark.parametrize(
    ("name", "content"), [("ICUUC.DLL", b"MZ"), ("any.dll", bytes(64) + b"Wine builtin DLL")]
)
def test_nothing_of_wine_may_ship(name, content, tmp_path):
    (tmp_path / "Qt6Core.dll").write_bytes(b"MZ")
    windows.require_no_wine(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(tools.BuildError, match="comes from Wine"):
        windows.require_no_wine(tmp_path)


def test_the_notices_cover_the_code_within_qt():
    text = licences.notices([pytest.__file__])
    for name in (
        *("LibPNG", "MD4C", "PCRE2", "HarfBuzz", "The FreeType Project LICENSE", "ICU", "XSVG"),
        *("D3D12 Memory Allocator", "Vulkan Memory Allocator", "Wintab", "Wayland Protocol"),
    ):
        assert name in text


def test_a_mac_bundle_loses_unused_qt_with_every_link_to_it():
    def framework(name):
        folder = f"PySide6/Qt/lib/{name}.framework"
        return [
            (f"{folder}/Versions/A/{name}", "/wheel", "BINARY"),
            (f"{folder}/Versions/A/Resources/Info.plist", "/wheel", "DATA"),
            (f"{folder}/Versions/Current", "A", "SYMLINK"),
            (name, f"{folder}/Versions/A/{name}", "SYMLINK"),
        ]

    def plugin(name):
        return (f"PySide6/Qt/plugins/{name}.dylib", "/wheel", "BINARY")

    wanted = [*framework("QtGui"), *framework("QtDBus"), plugin("platforms/libqcocoa")]
    wanted += [plugin("imageformats/libqsvg"), ("libssl.3.dylib", "/python", "BINARY")]
    unused = [*framework("QtNetwork"), plugin("imageformats/libqpdf")]
    assert pruning.shipped([*wanted, *unused], "darwin") == wanted
