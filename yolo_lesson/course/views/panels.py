"""What the photo figures of many lessons share."""

import torch
from torch import Tensor

from ...boxes import to_corners
from ...files import IMAGES
from ...images import Picture
from ..kit import Look, Scene, embed_map, palette
from ..kit.scene import WIDTH

PANEL, GAP = 248, 12  # three small pictures in a row


def sample_photos() -> dict[str, Picture]:
    """The course's photos by name, with the cows first."""
    paths = sorted(IMAGES.glob("*.jpg"), key=lambda path: (path.stem != "cows", path.stem))
    return {path.stem: path for path in paths}


def head_title(look: Look, index: int) -> str:
    """A head's name, such as `head 0: 13 × 13`."""
    H, W = look.raw[index].shape[2:]
    return f"head {index}: {H} × {W}"


def photo_panels(look: Look, alt: str, titles: list[tuple[str, str]]) -> tuple[Scene, list[Scene]]:
    """The photo several times in a row, each under a title and a note."""
    side = min(PANEL, (WIDTH - GAP) / len(titles) - GAP)
    scene = Scene(54 + side * look.size[0] / max(look.size), alt)
    frames = []
    for i, (title, note) in enumerate(titles):
        scene.title(6 + i * (side + GAP), 14, title, note)
        frames.append(look.frame(scene, 6 + i * (side + GAP), 48, side))
    return scene, frames


def head_panels(look: Look, alt: str, notes: list[str]) -> tuple[Scene, list[Scene]]:
    """The photo once for each head."""
    return photo_panels(look, alt, [(head_title(look, i), note) for i, note in enumerate(notes)])


def draw_cell(frame: Scene, cell: Tensor, stride: Tensor, anchors: Tensor) -> None:
    """Mark a (column, row) cell, and draw (A, 2) anchors around it."""
    (x, y), (w, h) = (cell * stride).tolist(), stride.tolist()
    frame.rect(x, y, w, h, palette.FOCUS, palette.INK, opacity=0.7)
    for a, size in enumerate(anchors):
        corners = to_corners(torch.cat([(cell + 0.5) * stride, size]))
        frame.box(corners, palette.anchor(a), width=2, dashed=True)


def draw_heat(frame: Scene, look: Look, values: Tensor) -> None:
    """Lay (H, W) values from 0 to 1 over the photo."""
    frame.image(embed_map(values, colours="inferno"), 0, 0, *look.size[::-1], opacity=0.72)
