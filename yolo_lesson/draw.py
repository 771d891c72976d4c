"""Drawing labelled boxes on a photo."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from .images import to_pil

# Okabe and Ito's colours, which colour-blind readers can tell apart. Black text reads on each.
CLASS_COLOURS = ("#56B4E9", "#E69F00", "#009E73", "#F0E442", "#CC79A7", "#D55E00")
LONGEST_SIDE = 640


def class_colour(label: int) -> str:
    """The colour of a class's boxes."""
    return CLASS_COLOURS[label % len(CLASS_COLOURS)]


@cache
def font_folder() -> Path:
    """The folder of the DejaVu fonts that come with matplotlib."""
    import matplotlib

    return Path(matplotlib.get_data_path()) / "fonts" / "ttf"


@cache
def font_for(letters: frozenset[str]) -> str:
    """DejaVu Sans or, for a script that it lacks, the first installed font with all the letters."""
    from matplotlib import font_manager, ft2font

    def has_letters(file: str) -> bool:
        try:
            return all(map(ft2font.FT2Font(file).get_char_index, map(ord, letters)))
        except (OSError, RuntimeError):  # not every font file can be opened
            return False

    usual = str(font_folder() / "DejaVuSans.ttf")
    if has_letters(usual):
        return usual
    return next(filter(has_letters, sorted(font_manager.findSystemFonts())), usual)


def draw_boxes(
    image: Tensor, boxes: Tensor, classes: Tensor, captions: Sequence[str]
) -> Image.Image:
    """Draw (N, 4) corner boxes, in the image's pixels, on a copy of at most 640 px a side."""
    picture = to_pil(image)
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    corners = (boxes * (picture.width / image.shape[2])).tolist()
    items = list(zip(corners, map(class_colour, classes.tolist()), captions, strict=True))
    pen = ImageDraw.Draw(picture)
    font = ImageFont.truetype(font_for(frozenset("".join(captions))), 13)
    for box, colour, _ in reversed(items):  # the first box is drawn last, so it lies on top
        pen.rectangle(box, outline=colour, width=3)
    for (x, y, _, _), colour, caption in reversed(items):
        width, height = pen.textlength(caption, font) + 8, 18
        x, y = max(0, min(x, picture.width - width)), max(0, y - height)
        pen.rectangle((x, y, x + width, y + height), fill=colour)
        pen.text((x + 4, y + height / 2), caption, fill="black", font=font, anchor="lm")
    return picture
