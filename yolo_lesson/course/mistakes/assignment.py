"""The mistakes of giving truths to slots, and code that makes them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...boxes import iou, shape_iou, to_corners
from ...head.decode import Grid, decode
from ...head.layout import BOX, WH, XY
from ...head.settings import Head
from ..checker.exercise import Bugs, Mistake, variants

Pair = tuple[int, int]

CELL_TURNED = Mistake(
    "cell given as (column, row)",
    "The cell comes out as (column, row), but the grid row goes first, and it comes from cy.",
    11,
)
GRID_TURNED = Mistake(
    "grid read as (W, H)",
    "H and W are exchanged: the grid is (H, W), and cx goes with W, cy with H.",
    11,
)
CELL_ROUNDED = Mistake(
    "cell rounded to the nearest",
    "The cell is rounded to the nearest whole number, but a centre at 7.9 is still in cell 7: "
    "round down.",
    11,
)
CELL_PAST_EDGE = Mistake(
    "cell past the edge",
    "A centre at exactly 1 lands outside the grid: the last column is W - 1, and the last grid "
    "row is H - 1.",
    11,
)
BY_AREA = Mistake(
    "anchor chosen by area",
    "The anchor is chosen by area alone, which cannot tell a tall box from a wide one.",
    11,
)
BY_DISTANCE = Mistake(
    "anchor chosen by distance",
    "The anchor is chosen by the difference in pixels, but shape IoU goes by proportion: 10 "
    "pixels are much for a small box, and little for a large one.",
    11,
)
BY_OVERLAP = Mistake(
    "anchor chosen by overlap alone",
    "The overlap is not divided by the union, so any anchor that covers the truth looks perfect.",
    11,
)
BEST_PER_SCALE = Mistake(
    "a best anchor per scale",
    "The head picks the best of its own anchors for every truth, but the best is chosen among all "
    "anchors, and a head skips the truth if that one is not in its mask.",
    11,
)
NUMBER_FOR_PLACE = Mistake(
    "anchor's number for its place in the mask",
    "The slot has the anchor's number in the whole list, but `a` is its place in the mask.",
    11,
)
MASK_ASSUMED = Mistake(
    "mask assumed to be regular",
    "This is right only for masks like 3, 4, 5. A mask can list any anchors in any order, so "
    "look the place up with `mask.index`.",
    11,
)
FRACTIONS_FOR_PIXELS = Mistake(
    "fractions against pixels",
    "The truth's size is still in fractions of the input, but the anchors are in pixels.",
    11,
)
INPUT_TURNED = Mistake(
    "input size read as (width, height)",
    "The input's size is read as (width, height), but it is (height, width).",
    11,
)
IGNORED_BY_SHAPE = Mistake(
    "ignoring by anchor shape",
    "Slots are ignored when their anchor fits a truth, but it is the predicted box that counts, "
    "in whichever cell the slot lies.",
    11,
)
RESPONSIBLE_IGNORED = Mistake(
    "responsible slot ignored",
    "A responsible slot is ignored once its box is good, but it stays responsible: write that "
    "role last.",
    11,
)
GOOD_BOX_PROMOTED = Mistake(
    "good boxes made responsible",
    "Slots with a good box are made responsible, but they are only ignored.",
    11,
)
CENTRED_AS_CORNERS = Mistake(
    "centred boxes given to IoU",
    "Centred boxes went into the IoU, which needs corners: use `yl.to_corners` on both sides.",
    11,
)
NEEDS_A_TRUTH = Mistake(
    "roles need a truth",
    "This fails on an image without truths, where every slot is simply background.",
    11,
)
NO_LOG = Mistake(
    "w and h targets without the logarithm",
    "The targets of w and h lack the logarithm. Decoding applies `exp`, so the target is "
    "log(size / anchor).",
    11,
)
RATIO_INVERTED = Mistake(
    "anchor divided by size",
    "The targets of w and h have the wrong sign: divide the truth's size by the anchor's.",
    11,
)
CELL_NOT_SUBTRACTED = Mistake(
    "cell left in the target",
    "The targets of x and y count from the corner of the grid, but they should count from the "
    "corner of the cell, and so lie between 0 and 1.",
    11,
)
LOGIT_TARGET = Mistake(
    "sigmoid undone in the target",
    "The targets of x and y are those of the raw tx and ty, but Darknet sets them for the "
    "sigmoid's output: the place in the cell, from 0 to 1.",
    11,
)


def faulty_cell(cx: float, cy: float, grid: Pair, bugs: Bugs = ()) -> Pair:
    """The (row, col) of a centre. Like the others here, it is right if no mistake is on."""
    H, W = grid[::-1] if GRID_TURNED in bugs else grid
    row, col = (round(v) if CELL_ROUNDED in bugs else int(v) for v in (cy * H, cx * W))
    if CELL_PAST_EDGE not in bugs:
        row, col = min(row, H - 1), min(col, W - 1)
    return (col, row) if CELL_TURNED in bugs else (row, col)


def faulty_choice(sizes: Tensor, anchors: Tensor, bugs: Bugs = (), norm: int = 2) -> Tensor:
    """The best of (K, 2) anchors for each of (N, 2) sizes."""
    sizes = sizes[:, None]
    if BY_AREA in bugs:
        return (sizes.prod(-1) - anchors.prod(-1)).abs().argmin(1)
    if BY_DISTANCE in bugs:
        return (sizes - anchors).norm(norm, dim=-1).argmin(1)
    if BY_OVERLAP in bugs:
        return torch.minimum(sizes, anchors).prod(-1).argmax(1)
    return shape_iou(sizes, anchors).argmax(1)


def _in_pixels(sizes: Tensor, input_size: Pair, bugs: Bugs) -> Tensor:
    if FRACTIONS_FOR_PIXELS in bugs:
        return sizes
    return sizes * torch.tensor(input_size if INPUT_TURNED in bugs else input_size[::-1])


def faulty_slots(
    truths: Tensor, anchors: Tensor, mask: Sequence[int], grid: Pair, input_size: Pair,
    bugs: Bugs = (),
) -> list[tuple[int, int, int]]:  # fmt: skip
    """The (row, col, a) of each truth that belongs to this head."""
    rivals = list(mask if BEST_PER_SCALE in bugs else range(len(anchors)))
    winners = faulty_choice(_in_pixels(truths[:, 3:], input_size, bugs), anchors[rivals])
    slots = []
    for (cx, cy), winner in zip(truths[:, 1:3].tolist(), winners.tolist(), strict=True):
        if (best := rivals[winner]) in mask:
            a = best if NUMBER_FOR_PLACE in bugs else mask.index(best)
            slots.append((*faulty_cell(cx, cy, grid, bugs), a))
    return slots


def faulty_roles(
    raw: Tensor, boxes: Tensor, responsible: Tensor, head: Head, input_size: Pair,
    bugs: Bugs = (), where: str = "own cell",
) -> Tensor:  # fmt: skip
    """Each slot's role, (H, W, A): 1 responsible, 0 background, -1 ignored."""
    if IGNORED_BY_SHAPE in bugs:
        good = _anchor_fits(raw, boxes, head, input_size, where)
    else:
        both = decode(raw, head, input_size)[0, :, BOX], boxes
        overlap = iou(*(both if CENTRED_AS_CORNERS in bugs else map(to_corners, both)))
        good = (overlap > head.ignore_thresh).any(1).view_as(responsible)
    roles = good.long() * (1 if GOOD_BOX_PROMOTED in bugs else -1)
    return roles.masked_fill(responsible & ~good if RESPONSIBLE_IGNORED in bugs else responsible, 1)


def _anchor_fits(raw: Tensor, boxes: Tensor, head: Head, input_size: Pair, where: str) -> Tensor:
    """Ports compare the anchors in the truth's "own cell", in "any cell", or each "in place"."""
    grid = Grid.of(raw, head, input_size)
    if where == "in place":
        nobody = torch.zeros(*raw.shape[2:], len(head.mask), dtype=torch.bool)
        return faulty_roles(raw * 0, boxes, nobody, head, input_size) < 0
    fits = shape_iou(boxes[:, None, WH], grid.anchors) > head.ignore_thresh  # (N, A)
    holds = (grid.cells[:, :, None] == boxes[:, XY] // grid.stride).all(-1)  # (H, W, N)
    return ((holds | (where == "any cell"))[..., None] & fits).any(2)


def faulty_target(
    truth: Tensor, anchor: Tensor, grid: Pair, input_size: Pair, bugs: Bugs = ()
) -> Tensor:
    """The four box targets of one truth."""
    xy = truth[1:3] * torch.tensor(grid if GRID_TURNED in bugs else grid[::-1])
    xy = xy if CELL_NOT_SUBTRACTED in bugs else xy.frac()
    ratio = _in_pixels(truth[3:], input_size, bugs) / anchor
    ratio = 1 / ratio if RATIO_INVERTED in bugs else ratio
    wh = ratio if NO_LOG in bugs else ratio.log()
    return torch.cat([xy.logit() if LOGIT_TARGET in bugs else xy, wh])


_CELLS = (CELL_TURNED, GRID_TURNED, CELL_ROUNDED)
_UNITS = (FRACTIONS_FOR_PIXELS, INPUT_TURNED)

WRONG_CELL = variants(faulty_cell, *_CELLS, CELL_PAST_EDGE)
WRONG_CHOICE = [
    *variants(faulty_choice, BY_AREA, BY_DISTANCE, BY_OVERLAP, most=1),
    *variants(faulty_choice, BY_DISTANCE, norm=1),
]
WRONG_SLOTS = variants(faulty_slots, BEST_PER_SCALE, NUMBER_FOR_PLACE, *_CELLS, *_UNITS)
WRONG_ROLES = [
    *variants(faulty_roles, IGNORED_BY_SHAPE, RESPONSIBLE_IGNORED, GOOD_BOX_PROMOTED, most=1),
    *variants(faulty_roles, CENTRED_AS_CORNERS),
    *variants(faulty_roles, IGNORED_BY_SHAPE, where="any cell"),
    *variants(faulty_roles, IGNORED_BY_SHAPE, where="in place"),
]
WRONG_TARGET = variants(
    faulty_target, NO_LOG, RATIO_INVERTED, CELL_NOT_SUBTRACTED, LOGIT_TARGET, GRID_TURNED, *_UNITS,
)  # fmt: skip
