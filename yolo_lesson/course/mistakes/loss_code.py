"""The exercises of lessons 12 and 13, each written so that it can make any of its mistakes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ...head.layout import BOX, CLASSES, OBJECTNESS, WH, XY
from ..checker.exercise import Bugs
from .assignment import (
    CELL_NOT_SUBTRACTED,
    GOOD_BOX_PROMOTED,
    GRID_TURNED,
    NO_LOG,
    RESPONSIBLE_IGNORED,
)
from .loss import (
    CLASSES_EVERYWHERE,
    COST_AS_LOSS,
    DELTA_SIGN,
    END_AT_ANY_ZERO,
    MEAN_FOR_SUM,
    MEAN_OVER_ALL_SLOTS,
    NAN_WITHOUT_OBJECTS,
    NO_HALF,
    NO_RESCORE,
    NO_SCALE,
    NO_SIZE_WEIGHT,
    NOT_ACTIVATED,
    NOTHING_IGNORED,
    PAST_THE_END,
    RESCORE_BY_BEST,
    SIGMOID_BEFORE_LOGITS,
    SLOPE_OF_OUTPUT,
    SQUARED_CENTRE,
    SQUARED_ERROR,
    WEIGHT_FROM_TARGETS,
    WEIGHT_IN_CELLS,
    WEIGHT_ON_SIZE_ONLY,
)


def faulty_count(truth: Tensor, bugs: Bugs) -> Tensor:
    """`count_truths`, with mistakes."""
    ends = (truth == 0).any(2) if END_AT_ANY_ZERO in bugs else truth[..., 0] == 0
    if PAST_THE_END in bugs:
        return (~ends).sum(1)
    return (ends.cumsum(1) == 0).sum(1)


def faulty_box_deltas(
    outputs: Tensor,
    truths: Tensor,
    anchors: Tensor,
    grid: tuple[int, int],
    scale: float,
    bugs: Bugs,
) -> Tensor:
    """`box_deltas`, with mistakes."""
    cells = truths * torch.tensor((grid if GRID_TURNED in bugs else grid[::-1]) * 2)
    centre = cells[:, XY] if CELL_NOT_SUBTRACTED in bugs else cells[:, XY].frac()
    ratio = cells[:, WH] / anchors
    target = torch.cat([centre, ratio if NO_LOG in bugs else ratio.log()], dim=1)
    weight = _size_weight(cells[:, WH] if WEIGHT_IN_CELLS in bugs else truths[:, WH], target, bugs)
    return _sign(bugs) * (1 if NO_SCALE in bugs else scale) * weight * (target - outputs)


def faulty_objectness_deltas(
    objectness: Tensor, best_iou: Tensor, responsible: Tensor, own_iou: Tensor, thresh: float,
    object_scale: float, noobject_scale: float, bugs: Bugs,
) -> Tensor:  # fmt: skip
    """`objectness_deltas`, with mistakes."""
    aim = 1 if NO_RESCORE in bugs else best_iou if RESCORE_BY_BEST in bugs else own_iou
    object_scale = 1 if NO_SCALE in bugs else object_scale
    delta = torch.where(
        responsible, object_scale * (aim - objectness), -noobject_scale * objectness
    )
    return _sign(bugs) * delta * _counts(responsible, best_iou > thresh, bugs)


def faulty_hand_back(
    delta: Tensor, output: Tensor, bugs: Bugs, sloped: Sequence[int] | slice = (0, 1, 4)
) -> Tensor:
    """`hand_back`, with the slope on the `sloped` entries."""
    output = output.sigmoid() if SLOPE_OF_OUTPUT in bugs else output
    slope = torch.ones_like(output)
    slope[..., sloped] = (output * (1 - output))[..., sloped]
    return _sign(bugs) * delta * slope


def slope_on_all_but_size(delta: Tensor, output: Tensor) -> Tensor:
    """`hand_back`, with the slope on the classes too."""
    return faulty_hand_back(delta, output, (), [0, 1, *range(4, delta.shape[-1])])


def faulty_yolo_delta(
    raw: Tensor, target: Tensor, sizes: Tensor, responsible: Tensor, ignored: Tensor, bugs: Bugs
) -> Tensor:
    """`yolo_delta`, with mistakes."""
    is_size = torch.zeros(raw.shape[1], dtype=torch.bool)
    is_size[WH] = True
    output = raw if NOT_ACTIVATED in bugs else torch.where(is_size, raw, raw.sigmoid())
    slope = torch.where(is_size, 1, output * (1 - output)) if SQUARED_ERROR in bugs else 1
    target, weight = _yolo_tables(target, sizes, responsible, ignored, bugs)
    return _sign(bugs) * weight * (target - output) * slope


def faulty_yolo_loss(
    raw: Tensor, target: Tensor, sizes: Tensor, responsible: Tensor, ignored: Tensor, bugs: Bugs
) -> Tensor:
    """`yolo_loss`, with mistakes."""
    if COST_AS_LOSS in bugs:
        return faulty_yolo_delta(raw, target, sizes, responsible, ignored, bugs).square().sum()
    target, weight = _yolo_tables(target, sizes, responsible, ignored, bugs)
    logits = raw.sigmoid() if SIGMOID_BEFORE_LOGITS in bugs else raw
    error = F.binary_cross_entropy_with_logits(logits, target, reduction="none")
    half = 1 if NO_HALF in bugs else 0.5
    squared = slice(None) if SQUARED_ERROR in bugs else XY if SQUARED_CENTRE in bugs else slice(0)
    error[:, squared] = half * (raw.sigmoid() - target)[:, squared] ** 2
    error[:, WH] = half * (raw - target)[:, WH] ** 2
    error = weight * error
    if MEAN_FOR_SUM in bugs:
        parts = [error[responsible, part] for part in (XY, WH, CLASSES)]
        parts.append(error[responsible | ~ignored, OBJECTNESS])
        return torch.stack([part.mean() for part in parts]).sum()
    if NAN_WITHOUT_OBJECTS in bugs and not responsible.any():
        return torch.tensor(torch.nan)
    return error.sum()


def mean_of_all_entries(
    raw: Tensor, target: Tensor, sizes: Tensor, responsible: Tensor, ignored: Tensor
) -> Tensor:
    """`yolo_loss`, with one mean over the whole table in place of its sum."""
    return faulty_yolo_loss(raw, target, sizes, responsible, ignored, ()) / raw.numel()


def faulty_per_object(errors: Tensor, responsible: Tensor, bugs: Bugs) -> Tensor:
    """`error_per_object`, with mistakes."""
    counted = torch.ones_like(responsible) if MEAN_OVER_ALL_SLOTS in bugs else responsible
    count = counted.flatten(1).sum(1).clamp(min=0 if NAN_WITHOUT_OBJECTS in bugs else 1)
    return (errors * responsible).flatten(1).sum(1) / count


def _sign(bugs: Bugs) -> int:
    return -1 if DELTA_SIGN in bugs else 1


def _size_weight(sizes: Tensor, target: Tensor, bugs: Bugs) -> Tensor:
    """The (N, 4) weights of x, y, w and h."""
    sizes = target[:, WH] if WEIGHT_FROM_TARGETS in bugs else sizes
    weight = (2 - sizes.prod(1, keepdim=True)).repeat(1, 4)
    dropped = BOX if NO_SIZE_WEIGHT in bugs else XY if WEIGHT_ON_SIZE_ONLY in bugs else slice(0)
    weight[:, dropped] = 1
    return weight


def _counts(responsible: Tensor, ignored: Tensor, bugs: Bugs) -> Tensor:
    """The slots whose objectness is trained."""
    if NOTHING_IGNORED in bugs or GOOD_BOX_PROMOTED in bugs:
        return torch.ones_like(ignored)
    return ~ignored if RESPONSIBLE_IGNORED in bugs else responsible | ~ignored


def _yolo_tables(
    target: Tensor, sizes: Tensor, responsible: Tensor, ignored: Tensor, bugs: Bugs
) -> tuple[Tensor, Tensor]:
    """The target and the weight of every entry."""
    target, weight = target.clone(), responsible[:, None] * torch.ones_like(target)
    weight[:, BOX] *= _size_weight(sizes, target, bugs)
    weight[:, OBJECTNESS] = _counts(responsible, ignored, bugs)
    if GOOD_BOX_PROMOTED in bugs:
        target[ignored, OBJECTNESS] = 1
    if CLASSES_EVERYWHERE in bugs:
        weight[:, CLASSES] = 1
    return target, weight
