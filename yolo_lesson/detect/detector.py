"""From a photo to detections: letterbox, network, threshold, NMS, and back to the photo."""

import math
import os
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .. import boxes as geometry
from ..boxes import NMS_IOU, THRESHOLD, to_corners
from ..darknet.network import Darknet
from ..data.classes import numbered
from ..data.folders import find_photos
from ..data.labels import Names
from ..files import FormatError, StrPath, as_path
from ..head.decode import class_scores
from ..head.layout import BOX, OBJECTNESS
from ..later.heads import all_rows
from ..later.v8 import MOST
from ..pixels.drawing import LONGEST_SIDE
from ..pixels.letterboxing import fitted_size, letterbox, resize, unletterbox_boxes
from ..pixels.reading import Picture, enough_pixels
from ..pixels.sizes import height_width
from .detections import Detections

MAX_CANDIDATES = 1_000_000  # boxes of one photo that go into NMS
CPU_PIXELS = 320_000  # in one run of the network. With more, its maps outgrow the cache
GPU_PHOTOS = 32


class Detector:
    """A network and its class names. Call it on a photo."""

    def __init__(self, net: Darknet, names: Sequence[str] | None = None) -> None:
        counts = {head.classes for head in net.heads}
        if len(counts) != 1:
            raise net.blocks[0].error("a detector needs heads, all with the same `classes`.")
        (classes,) = counts
        if net.channels not in (1, 3):
            raise net.blocks[0].error("a detector takes photos: channels=3, or 1.", "channels")
        if names is not None and len(names) != classes:
            cause = f"{net.blocks[0].file} has classes={classes}, but the names are {len(names)}."
            raise FormatError.at(getattr(names, "file", Names.file), cause)
        self.net, self.needs_nms = net, net.heads[0].keep > 1
        self.names = numbered(classes) if names is None else list(names)

    @property
    def input_size(self) -> tuple[int, int]:
        """The (height, width) that photos are letterboxed to."""
        return height_width(self.net.input_size)

    def __call__(
        self, photo: Picture, threshold: float = THRESHOLD, nms: float = NMS_IOU
    ) -> Detections:
        """Detect in a path, a PIL image, an (H, W, 3) RGB array or a (3, H, W) tensor."""
        return self.batch([photo], threshold, nms)[0]

    def batch(
        self,
        photos: Iterable[Picture] | StrPath,
        threshold: float = THRESHOLD,
        nms: float = NMS_IOU,
    ) -> list[Detections]:
        """Detect in several photos, or in all of a folder's, as many at a time as suits."""
        if not (0 <= threshold <= 1 and 0 <= nms <= 1):
            raise ValueError(f"threshold and nms lie between 0 and 1, not {threshold} and {nms}.")
        size, at_once = self.input_size, self._at_once()
        # Each is read as it comes: a camera may hand out the same array again and again.
        loaded = ((photo, *enough_pixels(photo, max(size))) for photo in _each(photos))
        found = []
        while some := list(islice(loaded, at_once)):
            inputs = torch.stack([letterbox(pixels, size) for _, pixels, _ in some])
            for rows, (photo, pixels, (h, w)) in zip(self.rows(inputs), some, strict=True):
                boxes, scores, classes = self.select(rows, threshold, nms)
                boxes = unletterbox_boxes(boxes, (h, w), size)
                boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([w, h, w, h]))
                if max(h, w) > LONGEST_SIDE:
                    pixels = resize(pixels.cpu(), fitted_size((h, w), LONGEST_SIDE))
                file = as_path(photo) if isinstance(photo, str | os.PathLike) else None
                found.append(Detections(boxes, scores, classes, self.names, (h, w), pixels, file))
        return found

    def raw_maps(self, inputs: Tensor) -> list[Tensor]:
        """Run the network on (B, 3, H, W) inputs as in eval mode. It stays as it was."""
        like = next(self.net.parameters(), inputs)
        with torch.inference_mode():
            inputs = inputs.to(like, memory_format=torch.channels_last)
            maps = self.net(inputs, frozen=len(self.net.layers))
        return [raw.clone() for raw in maps]  # tensors made in inference mode are read-only

    def rows(self, inputs: Tensor) -> Tensor:
        """The decoded (B, N, 5+C) rows of all heads, on the CPU."""
        maps = [raw.float() for raw in self.raw_maps(inputs)]
        return all_rows(maps, self.net.heads, inputs.shape[2:]).cpu()

    def select(self, rows: Tensor, threshold: float, nms: float) -> tuple[Tensor, Tensor, Tensor]:
        """The boxes, scores and classes that pass the threshold and NMS, best first."""
        rows = rows[rows[:, OBJECTNESS] > threshold]  # no score is above its row's objectness
        boxes, scores, classes = candidates(rows, threshold)
        if not self.needs_nms:
            keep = scores.argsort(descending=True, stable=True)[:MOST]
            return boxes[keep], scores[keep], classes[keep]
        if len(scores) > MAX_CANDIDATES:
            raise ValueError(
                f"{len(scores):,} boxes score above {threshold}, and NMS takes at most "
                f"{MAX_CANDIDATES:,}. Raise the threshold."
            )
        keep = geometry.nms(boxes, scores, classes, nms)
        return boxes[keep], scores[keep], classes[keep]

    def _at_once(self) -> int:
        on_cpu = next(self.net.parameters(), torch.empty(0)).is_cpu
        return max(1, CPU_PIXELS // math.prod(self.input_size)) if on_cpu else GPU_PHOTOS


def candidates(rows: Tensor, threshold: float) -> tuple[Tensor, Tensor, Tensor]:
    """The corner boxes, scores and classes above the threshold, from (N, 5+C) rows."""
    scores = class_scores(rows)  # (N, C): objectness × class probability
    which, classes = (scores > threshold).nonzero().unbind(1)  # a box can appear twice
    return to_corners(rows[which, BOX]), scores[which, classes], classes


def _each(photos: Iterable[Picture] | StrPath) -> Iterable[Picture]:
    """A folder stands for its photos, and one photo is not taken apart."""
    if isinstance(photos, str | os.PathLike):
        return find_photos(path) if (path := as_path(photos)).is_dir() else [path]
    if isinstance(photos, Image.Image) or (
        isinstance(photos, np.ndarray) and photos.ndim in (2, 3)
    ):
        return [photos]
    return photos
