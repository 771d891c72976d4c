"""Pictures as pixels with alternative text: readers without a kernel see only these."""

import base64
import html
import io
from typing import Any

import resvg_py
from IPython.core.getipython import get_ipython
from IPython.display import display
from PIL import Image

from ...draw import font_folder, font_for

Bundle = tuple[dict[str, Any], dict[str, Any]]  # an output: data and metadata, by MIME type

ZOOM = 1.25  # sharper than the screen needs, and still small in a notebook
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSansMono-Bold")


def rasterise(svg: str) -> Image.Image:
    """Draw SVG with matplotlib's fonts, so that it looks the same on every machine."""
    fonts = [str(font_folder() / f"{name}.ttf") for name in FONTS]
    fonts.append(font_for(frozenset(svg)))  # for class names in Chinese, say
    png = resvg_py.svg_to_bytes(svg, zoom=ZOOM, skip_system_fonts=True, font_files=fonts)
    return Image.open(io.BytesIO(bytes(png))).convert("RGB")


def still(svg: str) -> tuple[str, bytes]:
    """The MIME type and the bytes of a picture: JPEG if it holds a photo, or else PNG."""
    kind = "jpeg" if 'href="data:image/jpeg' in svg else "png"
    rasterise(svg).save(file := io.BytesIO(), kind, quality=75)
    return f"image/{kind}", file.getvalue()


def bundle(kind: str, picture: bytes, alt: str, width: int) -> Bundle:
    """A cell's output: a picture, and `alt` for those who cannot see it.

    JupyterLab ignores the `alt` of an image's metadata, so it gets the picture as HTML too.
    A run by a script does not, which keeps the stored lessons small.
    """
    text = base64.b64encode(picture).decode()
    data = {kind: text, "text/plain": alt}
    if _is_run_by_an_editor():
        source = f"data:{kind};base64,{text}"
        data["text/html"] = f'<img alt="{html.escape(alt)}" width="{width}" src="{source}">'
    return data, {kind: {"width": width, "alt": alt}}


def show_plot(alt: str) -> None:
    """Like `plt.show()`, with words that say what the plot shows."""
    import matplotlib.pyplot as plt

    figure = plt.gcf()
    figure.savefig(file := io.BytesIO(), format="png", bbox_inches="tight")
    plt.close(figure)
    data, metadata = bundle("image/png", file.getvalue(), alt, Image.open(file).width)
    display(data, metadata=metadata, raw=True)


def _is_run_by_an_editor() -> bool:
    """An editor tells the kernel which cell it runs."""
    request: dict[str, Any] = getattr(get_ipython(), "get_parent", dict)()
    return "cellId" in request.get("metadata", {})
