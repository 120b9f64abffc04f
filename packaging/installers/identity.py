"""How the executables describe themselves to Windows and macOS."""

from installers import product

# The Keychain and the login item's approval follow this, so it never changes.
BUNDLE_IDENTIFIER = "app.perplexity-tray.desktop"
_OLDEST_MACOS = "14.4"  # what Qt's libraries are built for, though their wheel says 14.0


def info_plist() -> dict[str, object]:
    return {
        "CFBundleName": product.NAME,
        "CFBundleDisplayName": product.NAME,
        "CFBundleExecutable": product.COMMAND,
        "CFBundleShortVersionString": product.VERSION,
        "CFBundleVersion": product.VERSION,
        "NSHumanReadableCopyright": product.COPYRIGHT,
        "LSApplicationCategoryType": "public.app-category.productivity",
        "LSMinimumSystemVersion": _OLDEST_MACOS,
        "LSUIElement": True,  # in the menu bar, and not in the Dock
        "LSBackgroundOnly": False,  # which would forbid windows
        "NSHighResolutionCapable": True,
        "NSAppSleepDisabled": True,  # App Nap would slow the server while no window shows
    }


def windows_version(program: str, *, console: bool) -> object:
    from PyInstaller.utils.win32 import versioninfo as info

    texts = {
        "CompanyName": product.PUBLISHER,
        "FileDescription": f"{product.NAME} bridge and commands" if console else product.NAME,
        "FileVersion": product.VERSION,
        "InternalName": program,
        "LegalCopyright": product.COPYRIGHT,
        "OriginalFilename": f"{program}.exe",
        "ProductName": product.NAME,
        "ProductVersion": product.VERSION,
    }
    numbers = (*map(int, product.VERSION.split(".")), 0)
    english, unicode = 0x409, 1200
    strings = [info.StringStruct(name, text) for name, text in texts.items()]
    return info.VSVersionInfo(
        ffi=info.FixedFileInfo(filevers=numbers, prodvers=numbers),
        kids=[
            info.StringFileInfo([info.StringTable(f"{english:04X}{unicode:04X}", strings)]),
            info.VarFileInfo([info.VarStruct("Translation", [english, unicode])]),
        ],
    )
