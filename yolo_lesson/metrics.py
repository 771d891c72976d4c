"""How good a detector is: average precision, by the rules of the COCO benchmark."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .boxes import iou, to_corners
from .data import Dataset
from .detect import Detector

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_STEPS = np.linspace(0, 1, 101)
MAX_DETECTIONS = 100  # of each class in each photo


class Outcome(NamedTuple):
    """One photo's detections, best first, beside its truths. Boxes are corners, in one unit."""

    boxes: Tensor
    scores: Tensor
    classes: Tensor
    truth_boxes: Tensor
    truth_classes: Tensor


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Average precision by class and IoU threshold. A class without truths has NaN."""

    names: Sequence[str]
    truths: np.ndarray  # (C,): how many objects of each class
    ap: np.ndarray  # (C, 10): at IoU 0.50, 0.55, ..., 0.95

    @property
    def map50(self) -> float:
        """The mean AP of the classes, where a hit needs an IoU of 0.5."""
        return float(self.ap[self.truths > 0, 0].mean())

    @property
    def map50_95(self) -> float:
        """The same, averaged over all ten thresholds."""
        return float(self.ap[self.truths > 0].mean())

    def __repr__(self) -> str:
        rows = [*zip(self.names, self.truths, self.ap[:, 0], self.ap.mean(1), strict=True)]
        rows.append(("all", self.truths.sum(), self.map50, self.map50_95))
        width = max(len(name) for name in [*self.names, "class"])
        lines = [f"{name:{width}} {n:8} {a:6.3f} {b:8.3f}" for name, n, a, b in rows]
        return "\n".join([f"{'class':{width}}  objects   AP50  AP50-95", *lines])


def evaluate(
    detector: Detector, data: Dataset, threshold: float = 0.005, nms: float = 0.45
) -> Evaluation:
    """Run a detector over a data set and score it. The low threshold lets recall reach its end."""
    if len(data.names) > len(detector.names):
        raise ValueError(
            f"The data has {len(data.names)} classes, the detector {len(detector.names)}."
        )
    return score(outcomes(detector, data, threshold, nms), detector.names)


def outcomes(detector: Detector, data: Dataset, threshold: float, nms: float) -> Iterator[Outcome]:
    """Detect in each photo of a data set, and pair the result with its truths, in pixels."""
    for photo, labels in zip(data.photos, data.labels, strict=True):
        found = detector(photo, threshold, nms)
        _, h, w = found.image.shape
        truth_boxes = to_corners(labels[:, 1:]) * torch.tensor([w, h, w, h])
        yield Outcome(found.boxes, found.scores, found.classes, truth_boxes, labels[:, 0].long())


def score(photos: Iterable[Outcome], names: Sequence[str]) -> Evaluation:
    """Work out each class's AP from the outcomes of all photos."""
    parts, truths = [], np.zeros(len(names), dtype=int)
    for photo in photos:
        classes = photo.classes.numpy()
        counted = _rank_in_class(classes) < MAX_DETECTIONS
        parts.append((match(photo)[counted], photo.scores.numpy()[counted], classes[counted]))
        truths += np.bincount(photo.truth_classes.numpy(), minlength=len(names))
    if not truths.any():
        raise ValueError("There is no labelled object to score against.")
    hits, scores, classes = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-scores, kind="stable")
    hits, classes = hits[order], classes[order]
    ap = np.full((len(names), len(IOU_THRESHOLDS)), np.nan)
    for label in np.flatnonzero(truths):
        ap[label] = [
            average_precision(column, truths[label]) for column in hits[classes == label].T
        ]
    return Evaluation(names, truths, ap)


def match(photo: Outcome) -> np.ndarray:
    """Which detections are hits, at each IoU threshold: (N, 10).

    Best first, a detection takes the free truth of its class that it overlaps most.
    """
    overlap = iou(photo.boxes.double(), photo.truth_boxes.double())  # (N, M)
    overlaps = (overlap * (photo.classes[:, None] == photo.truth_classes)).numpy()
    overlaps = overlaps[:, ::-1]  # of two equal truths, COCO takes the later
    hits = np.zeros((len(overlaps), len(IOU_THRESHOLDS)), dtype=bool)
    free = np.ones((len(IOU_THRESHOLDS), overlaps.shape[1]), dtype=bool)
    for i in np.flatnonzero((overlaps >= IOU_THRESHOLDS[0]).any(1)):
        offers = overlaps[i] * free  # (10, M)
        hits[i] = offers.max(1) >= IOU_THRESHOLDS
        free[hits[i], offers.argmax(1)[hits[i]]] = False
    return hits


def average_precision(hits: np.ndarray, truths: int) -> float:
    """The area under the precision-recall curve of (N,) hits, sorted best first."""
    found = hits.cumsum()
    recall, precision = found / truths, found / np.arange(1, len(hits) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    reached = np.searchsorted(recall, RECALL_STEPS)  # N, where a recall is never reached
    return float(np.append(best_from_here, 0)[reached].mean())


def _rank_in_class(classes: np.ndarray) -> np.ndarray:
    """How many earlier detections have the same class."""
    order = np.argsort(classes, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return rank
