"""A scene as pixels, for the stored notebook: readers without a kernel see only this."""

import base64
import io

import resvg_py
from PIL import Image

from ...draw import font_folder, font_for

ZOOM = 1.25  # sharper than the screen needs, and still small in a notebook
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSansMono-Bold")


def rasterise(svg: str) -> Image.Image:
    """Draw SVG with matplotlib's fonts, so that it looks the same on every machine."""
    fonts = [str(font_folder() / f"{name}.ttf") for name in FONTS]
    fonts.append(font_for(frozenset(svg)))  # for class names in Chinese, say
    png = resvg_py.svg_to_bytes(svg, zoom=ZOOM, skip_system_fonts=True, font_files=fonts)
    return Image.open(io.BytesIO(bytes(png))).convert("RGB")


def still(svg: str) -> tuple[str, str]:
    """The MIME type and the base64 text of a picture: JPEG if it holds a photo, or else PNG."""
    kind = "jpeg" if 'href="data:image/jpeg' in svg else "png"
    rasterise(svg).save(file := io.BytesIO(), kind, quality=75)
    return f"image/{kind}", base64.b64encode(file.getvalue()).decode()
