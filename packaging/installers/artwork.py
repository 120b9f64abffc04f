"""Each system's icon files and the Windows installer's pictures, from the app's own icon."""

from pathlib import Path

from PIL import Image

from installers.tools import ROOT

ICON = ROOT / "resources/tray_resources/icons/app.svg"
SIZES = (16, 24, 32, 48, 64, 128, 256)


def draw_all(folder: Path) -> None:
    folder.mkdir()
    icons = [_icon(size) for size in SIZES]
    for icon in icons:
        icon.save(folder / f"{icon.width}.png")
    icons[-1].save(folder / "app.ico", sizes=[icon.size for icon in icons], append_images=icons)
    # macOS icons leave a tenth of the canvas free on each side.
    _placed(_icon(880), Image.new("RGBA", (1024, 1024)), 512).save(folder / "app.icns")
    # Twice the size at which the installer shows it on a plain screen.
    side = Image.new("RGB", (328, 628), "#e8ebfc")
    _placed(_icon(192), side, 200).save(folder / "side.bmp")


def _icon(size: int) -> Image.Image:
    # Imported late: a build first installs the system libraries that Qt needs.
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(size, size, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICON)).render(painter)
    return Image.frombytes("RGBA", (size, size), bytes(image.constBits()))


def _placed(icon: Image.Image, ground: Image.Image, middle: int) -> Image.Image:
    corner = ((ground.width - icon.width) // 2, middle - icon.height // 2)
    ground.paste(icon, corner, None if ground.mode == "RGBA" else icon)
    return ground
