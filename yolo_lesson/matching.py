"""Which detection answers for which truth, by the rules of the COCO benchmark."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from .boxes import iou

NO_TRUTH = -1


class Outcome(NamedTuple):
    """One photo's detections, best first, beside its truths. Boxes are corners, in one unit."""

    boxes: Tensor
    scores: Tensor
    classes: Tensor
    truth_boxes: Tensor
    truth_classes: Tensor

    def only(self, keep: Tensor) -> "Outcome":
        """The same truths, with the detections that (N,) `keep` marks."""
        return self._replace(
            boxes=self.boxes[keep], scores=self.scores[keep], classes=self.classes[keep]
        )


def pair_up(photo: Outcome, limits: ArrayLike) -> np.ndarray:
    """The truth that each detection takes, or NO_TRUTH, at T IoU limits above 0: (N, T).

    Best first, a detection takes the free truth of its class that it overlaps most.
    """
    limits = np.atleast_1d(limits)
    overlaps = iou(photo.boxes.double(), photo.truth_boxes.double()).numpy()  # (N, M)
    overlaps *= photo.classes.numpy()[:, None] == photo.truth_classes.numpy()
    N, M = overlaps.shape
    taken = np.full((N, len(limits)), NO_TRUTH)
    free = np.ones((len(limits), M), dtype=bool)
    for i in np.flatnonzero((overlaps >= limits.min()).any(1)):
        offers = overlaps[i] * free  # (T, M)
        best = M - 1 - offers[:, ::-1].argmax(1)  # of equal truths, COCO takes the last
        hit = offers.max(1) >= limits
        taken[i, hit] = best[hit]
        free[hit, best[hit]] = False
    return taken
