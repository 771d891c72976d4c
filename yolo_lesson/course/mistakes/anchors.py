"""Mistakes on the way from raw numbers to a box, and back. More are in `head`."""

from collections.abc import Collection

import torch
from torch import Tensor

from ...head.decode import encode_box
from ..checker.exercise import Mistake
from . import head
from .offsets import STRIDE_ON_ONE_PART

FROM_THE_MIDDLE = Mistake(
    "measured from the cell's middle",
    "The centres are half a cell too far right and down. The sigmoid is measured from the cell's "
    "top left corner, so no 0.5 is added.",
    6,
)
NO_LOGIT = Mistake(
    "sigmoid not undone",
    "Your first two columns are the place in the cell, which is σ(tx) and σ(ty). The logit takes "
    "them back to tx and ty.",
    6,
)
LOGIT_OUT_OF_RANGE = Mistake(
    "logit of a number outside 0 to 1",
    "tx and ty are `nan`. The logit needs the place inside the cell, between 0 and 1: divide the "
    "centre by the stride, and take the whole cells away.",
    6,
)
CELL_ROUNDED = Mistake(
    "nearest cell for own cell",
    "The cell is rounded to the nearest whole number, but a centre at 3.8 lies in cell 3: round "
    "down.",
    6,
)
NO_LOG = Mistake(
    "exp not undone",
    "Your last two columns are size / anchor, which is exp(tw) and exp(th). The logarithm takes "
    "them back to tw and th.",
    6,
)
OTHER_LOG = Mistake(
    "logarithm to another base", "`exp` is undone by the natural logarithm, `torch.log`.", 6
)
RATIO_UPSIDE_DOWN = Mistake(
    "anchor over size",
    "tw and th have the wrong sign: the ratio is size / anchor, so a box that is larger than its "
    "anchor gets a number above 0.",
    6,
)
MIXED_UNITS = Mistake(
    "size and anchor in different units",
    "One of size and anchor was divided by the stride, and the other was not. Their ratio needs "
    "both in one unit, and both are in pixels already.",
    6,
)
ANCHORS_AS_PIXELS = Mistake(
    "anchors in YOLOv3's units",
    "The anchors of `[region]` are treated as pixels, YOLOv3's unit, but they are in cells: "
    "multiply them by the stride.",
    6,
)
CELLS_DIVIDED = Mistake(
    "cells divided by the stride",
    "Anchors in cells are divided by the stride, but the way from cells to pixels multiplies.",
    6,
)
STRIDE_ASSUMED = Mistake(
    "stride taken to be 32", "The stride is taken to be 32, but it is input size / grid size.", 6
)


def faulty_raw_to_box(
    t: Tensor, cells: Tensor, anchors: Tensor, stride: int, bugs: Collection[Mistake]
) -> Tensor:
    """Turn (N, 4) raw numbers into boxes, with these mistakes switched on."""
    cells = cells.flip(1) if head.XY_SWAPPED in bugs else cells
    cells = cells * 0 if head.NO_OFFSET in bugs else cells
    cells = cells + 0.5 if FROM_THE_MIDDLE in bugs else cells
    boxes = head.faulty_boxes(t, cells, head.faulty_anchors(anchors, 1, bugs), stride, bugs)
    if STRIDE_ON_ONE_PART in bugs:
        boxes[:, :2] -= t[:, :2].sigmoid() * (stride - 1)
    return boxes


def faulty_box_to_raw(
    boxes: Tensor, anchors: Tensor, stride: int, bugs: Collection[Mistake] = (),
    unit: float = 1, base: float = torch.e,
) -> Tensor:  # fmt: skip
    """The way back. `base` is the logarithm's. Mixed units scale anchors by `stride ** unit`."""
    place = boxes[:, :2] / stride
    cells = place.round() if CELL_ROUNDED in bugs else place.floor()
    cells = cells * 0 if LOGIT_OUT_OF_RANGE in bugs else cells
    anchors = anchors * stride**unit if MIXED_UNITS in bugs else anchors
    xy, wh = encode_box(boxes, cells, anchors, torch.tensor(stride)).split(2, dim=1)
    wh = -wh if RATIO_UPSIDE_DOWN in bugs else wh
    wh = wh.exp() if NO_LOG in bugs else wh / torch.tensor(base).log()
    return torch.cat([xy if NO_LOGIT in bugs else xy.logit(), wh], dim=1)
