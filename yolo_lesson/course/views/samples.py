"""Lessons 08 and 09: a detector's rows for each photo, kept for the widgets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...boxes import to_corners
from ...detect import Detector
from ...head.layout import BOX, CLASSES, OBJECTNESS
from ...images import Picture
from ...letterboxing import fitted_size
from ..kit import Look, Scene, embed
from ..kit.scene import label_width
from .panels import sample_photos

THRESHOLD, LIMIT = 0.25, 0.45  # the detector's defaults, for the score and for NMS


class Candidates(NamedTuple):
    """Pairs of a row and a class, best first."""

    rows: Tensor  # (N,)
    classes: Tensor  # (N,)
    scores: Tensor  # (N,)
    boxes: Tensor  # (N, 4): corners in the input's pixels


def best_candidates(rows: Tensor, scores: Tensor, threshold: float, most: int) -> Candidates:
    """The best pairs above the threshold in an (N, C) table of scores."""
    hopeful = scores.amax(1).topk(min(most, len(scores))).indices  # no other row can hold one
    best, places = scores[hopeful].flatten().topk(min(most, scores.numel()))
    best, places = best[best > threshold], places[best > threshold]
    which, classes = hopeful[places // scores.shape[1]], places % scores.shape[1]
    return Candidates(which, classes, best, to_corners(rows[which, BOX]))


class Sample(Look):
    """A `Look` with all its rows in one table. It can also draw the photo without letterbox."""

    def __init__(self, detector: Detector, photo: Picture) -> None:
        super().__init__(detector, photo)
        self.rows = torch.cat([slots.flatten(0, 2) for slots in self.slots])
        self.scores = self.rows[:, OBJECTNESS, None] * self.rows[:, CLASSES]
        self.photo_size = (self.photo.shape[1], self.photo.shape[2])
        small = fitted_size(self.photo_size, self.size)
        self._plain = embed(F.interpolate(self.photo[None], small, mode="area")[0])

    def photo_frame(self, scene: Scene, x: float, y: float, w: float, h: float) -> Scene:
        """Draw the photo as large as fits in w × h. The frame counts in the photo's pixels."""
        height, width = self.photo_size
        zoom = min(w / width, h / height)
        frame = scene.frame(x, y, width * zoom, height * zoom, units=(width, height))
        frame.image(self._plain, 0, 0, width, height)
        return frame

    def captions(self, classes: Tensor, scores: Tensor) -> list[str]:
        """Names with scores, such as `cow 0.93`."""
        pairs = zip(classes.tolist(), scores.tolist(), strict=True)
        return [f"{self.names[label]} {score:.2f}" for label, score in pairs]


def draw_captions(
    frame: Scene, across: float, boxes: Sequence[Sequence[float]], captions: Sequence[str],
    colour: str,
) -> None:  # fmt: skip
    """Caption boxes that are drawn already, best first, on a frame that is `across` units wide.

    So no box crosses a caption. A caption that would cover an earlier one is left out.
    """
    zoom = frame.width / across
    taken: list[tuple[float, float, float]] = []  # left, right and bottom, on the screen
    for box, caption in zip(boxes, captions, strict=False):
        width = label_width(caption)
        x = max(0, min(box[0] * zoom, frame.width - width))
        y = max(17, min(box[1] * zoom, frame.height))
        if not any(
            x < right and left < x + width and abs(y - at) < 15 for left, right, at in taken
        ):
            taken.append((x, x + width, y))
            frame.box(box, colour, caption, opacity=0)


Samples = Mapping[str, Sample]


def run_on_photos(detector: Detector, photos: Mapping[str, Picture] | None = None) -> Samples:
    """Run the detector once on each photo, by default the course's own, for the widgets."""
    return {name: Sample(detector, photo) for name, photo in (photos or sample_photos()).items()}
