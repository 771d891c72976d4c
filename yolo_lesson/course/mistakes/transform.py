"""All the wrong `predict_transform`s: `head`'s switches, and mistakes that are not among them."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...sizes import height_width
from ..checker.exercise import Mistake, Wrong, variants
from . import head
from .anchors import STRIDE_ASSUMED
from .head import faulty_transform
from .probes import SCORES_SCALED

GRADIENT_CUT = Mistake(
    "gradient cut",
    "The numbers are right, but the gradient is cut, so this head would never learn. Look for "
    "`.data`, `.detach()`, `no_grad`, or a new tensor made from plain numbers.",
    7,
)


def _by_width(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    """The other way to use one stride for both axes."""
    H, W = prediction.shape[2:]
    size = inp_dim if isinstance(inp_dim, int) else (inp_dim[1] * H / W, inp_dim[1])
    return faulty_transform(prediction, size, *others)


def _by_32(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    return faulty_transform(prediction, [32 * side for side in prediction.shape[2:]], *others)


def _without_anchors(prediction: Tensor, inp_dim: Any, anchors: Any, classes: int) -> Tensor:
    return faulty_transform(prediction, inp_dim, [(1, 1)] * len(anchors), classes)


def _in_fractions(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    rows = faulty_transform(prediction, inp_dim, *others)
    rows[..., :4] /= torch.tensor(height_width(inp_dim)[::-1] * 2)
    return rows


def _scores_scaled(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    rows = faulty_transform(prediction, inp_dim, *others)
    rows[..., 4:] *= height_width(inp_dim)[0] / prediction.shape[2]
    return rows


# One slip of the hand can flip several switches at once.
_NEVER = (head.NO_SIGMOID_XY, head.NO_SIGMOID_OBJECTNESS, head.NO_SIGMOID_CLASSES)
_TWICE = (head.SIGMOID_TWICE_XY, head.SIGMOID_TWICE_OBJECTNESS, head.SIGMOID_TWICE_CLASSES)
_SLIPS = (_NEVER, _TWICE, (*_TWICE, head.SIGMOID_ON_WH))

WRONG_HEADS = [
    Wrong((head.ONE_STRIDE,), _by_width),
    Wrong((head.NO_ANCHORS,), _without_anchors),
    Wrong((head.FRACTIONS,), _in_fractions),
    Wrong((SCORES_SCALED,), _scores_scaled),
    Wrong((STRIDE_ASSUMED,), _by_32),
    *variants(faulty_transform, *head.SWITCHES),
    *(Wrong(mix, partial(faulty_transform, bugs=mix)) for mix in _SLIPS),
]
