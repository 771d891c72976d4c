"""Random changes to training photos, so that the network never sees the same picture twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..boxes import to_centred, to_corners
from ..pixels.letterboxing import fitted_size
from ..pixels.reading import GREY, LUMA

Window = tuple[int, int, int, int]  # left, top, right, bottom on the canvas

MIN_VISIBLE = 0.25  # a box that keeps less of its area than this loses its label
MIN_SIDE = 2  # pixels


@dataclass(frozen=True)
class Augment:
    """How strongly to change the photos. With every field 0, a photo is only letterboxed."""

    scale: float = 0.3  # the size changes by a factor of up to 1 + scale, either way
    stretch: float = 0.1  # the same for width against height
    shift: float = 0.1  # as a fraction of the input
    colour: float = 0.3  # the same as scale, for brightness, contrast and saturation
    flip: float = 0.5  # the chance of a mirror image
    mosaic: float = 0.0  # the chance that four photos share the canvas
    plain_end: float = 0.0  # the share of a run, at its end, in which photos are only mirrored

    def __call__(
        self, samples: Sequence[tuple[Image.Image, Tensor]], size: tuple[int, int], rng: Random
    ) -> tuple[Image.Image, Tensor]:
        """Paint one photo, or four, on a canvas of `size`. Return it with its (N, 5) labels."""
        H, W = size
        canvas = Image.new("RGB", (W, H), (GREY, GREY, GREY))
        windows = [(0, 0, W, H)]
        if len(samples) == 4:
            x, y = round(W * rng.uniform(0.25, 0.75)), round(H * rng.uniform(0.25, 0.75))
            windows = [(0, 0, x, y), (x, 0, W, y), (0, y, x, H), (x, y, W, H)]
        labels = [
            self._paint(canvas, window, *sample, rng)
            for window, sample in zip(windows, samples, strict=True)
        ]
        return canvas, torch.cat(labels)

    def _paint(
        self, canvas: Image.Image, window: Window, photo: Image.Image, labels: Tensor, rng: Random
    ) -> Tensor:
        """Paint the part of a photo that falls in the window, and return the labels that remain."""
        left, top, right, bottom = window
        boxes = labels[:, 1:].clone()
        if rng.random() < self.flip:
            photo = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            boxes[:, 0] = 1 - boxes[:, 0]

        h, w = fitted_size((photo.height, photo.width), (canvas.height, canvas.width))
        zoom, stretch = _factor(self.scale, rng), _factor(self.stretch, rng) ** 0.5
        if (right - left, bottom - top) != canvas.size:  # a tile of a mosaic
            zoom *= 0.7
        w, h = max(1, round(w * zoom * stretch)), max(1, round(h * zoom / stretch))
        x = (left + right - w) // 2 + round(canvas.width * rng.uniform(-self.shift, self.shift))
        y = (top + bottom - h) // 2 + round(canvas.height * rng.uniform(-self.shift, self.shift))
        x1, y1, x2, y2 = max(x, left), max(y, top), min(x + w, right), min(y + h, bottom)
        if x2 <= x1 or y2 <= y1:
            return labels[:0]
        pw, ph = photo.size
        crop = ((x1 - x) * pw / w, (y1 - y) * ph / h, (x2 - x) * pw / w, (y2 - y) * ph / h)
        part = photo.resize((x2 - x1, y2 - y1), Image.Resampling.BILINEAR, crop)
        canvas.paste(self._recolour(part, rng), (x1, y1))

        corners = to_corners(boxes) * torch.tensor([w, h] * 2) + torch.tensor([x, y] * 2)
        visible = to_centred(corners.clamp(torch.tensor([x1, y1] * 2), torch.tensor([x2, y2] * 2)))
        sides = visible[:, 2:]
        keep = (sides.prod(1) >= MIN_VISIBLE * boxes[:, 2:].prod(1) * w * h) & (
            sides.amin(1) >= MIN_SIDE
        )
        return torch.cat([labels[:, :1], visible / torch.tensor(canvas.size * 2)], dim=1)[keep]

    def _recolour(self, photo: Image.Image, rng: Random) -> Image.Image:
        """Change saturation, contrast, brightness and tint, all in one matrix product."""
        if not self.colour:
            return photo
        saturation, contrast, brightness = (_factor(self.colour, rng) for _ in range(3))
        tint = np.array([[_factor(self.colour / 5, rng)] for _ in "RGB"])
        mix = contrast * (saturation * np.eye(3) + (1 - saturation) * np.array(LUMA))
        matrix = np.hstack([mix, np.full((3, 1), 128 * (1 - contrast))]) * brightness * tint
        return photo.convert("RGB", tuple(matrix.flat))


def _factor(strength: float, rng: Random) -> float:
    """A factor between 1 / (1 + strength) and 1 + strength."""
    return float((1 + strength) ** rng.uniform(-1, 1))
