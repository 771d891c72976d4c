"""Lesson 07: the whole head."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from ...head import decode
from ..checker.exercise import Case, Dice, Exercise, Stage, Wrong
from ..mistakes import head as bugs


def predict_transform(
    prediction: Tensor,
    inp_dim: int | tuple[int, int],
    anchors: list[tuple[int, int]],
    num_classes: int,
) -> Tensor:
    B, _, H, W = prediction.shape
    A = len(anchors)
    height, width = (inp_dim, inp_dim) if isinstance(inp_dim, int) else inp_dim
    stride = torch.tensor([width / W, height / H])  # x first, as in the rows

    rows = prediction.view(B, A * (5 + num_classes), H * W).transpose(1, 2).contiguous()
    rows = rows.view(B, H * W * A, 5 + num_classes)

    y, x = torch.meshgrid(torch.arange(H), torch.arange(W), indexing="ij")
    offsets = torch.cat([x.reshape(-1, 1), y.reshape(-1, 1)], dim=1).repeat(1, A).view(-1, 2)
    priors = torch.tensor(anchors).repeat(H * W, 1)

    centres = (rows[..., :2].sigmoid() + offsets) * stride
    sizes = rows[..., 2:4].exp() * priors
    return torch.cat([centres, sizes, rows[..., 4:].sigmoid()], dim=-1)


def _cases(
    input_size: Callable[[int, int, int], Any], square: bool = False
) -> Callable[[Dice], Case]:
    """Cases whose `inp_dim` is `input_size(H, W, stride)`."""

    def make_case(dice: Dice) -> Case:
        A, H, B, W, C = dice.sizes(5)
        while 5 + C in (A, H, B, W):
            C += 7
        W = H if square else W
        anchors = [(dice.randrange(10, 90, 2), dice.randrange(11, 91, 2)) for _ in range(A)]
        return (
            dice.normal(B, A * (5 + C), H, W),
            input_size(H, W, dice.choice([8, 16, 32])),
            anchors,
            C,
        )

    return make_case


def _by_width(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    """The other way to use one stride for both axes."""
    H, W = prediction.shape[2:]
    size = inp_dim if isinstance(inp_dim, int) else (inp_dim[1] * H / W, inp_dim[1])
    return bugs.faulty_transform(prediction, size, *others)


# One slip of the hand can flip several switches at once.
_SLIPS = [
    (bugs.NO_SIGMOID_XY, bugs.NO_SIGMOID_OBJECTNESS, bugs.NO_SIGMOID_CLASSES),
    (bugs.SIGMOID_TWICE_XY, bugs.SIGMOID_TWICE_OBJECTNESS, bugs.SIGMOID_TWICE_CLASSES),
    (
        bugs.SIGMOID_TWICE_XY,
        bugs.SIGMOID_TWICE_OBJECTNESS,
        bugs.SIGMOID_TWICE_CLASSES,
        bugs.SIGMOID_ON_WH,
    ),
]
_MIXES = [*combinations(bugs.SWITCHES, 1), *_SLIPS, *combinations(bugs.SWITCHES, 2)]

EXERCISES = [
    Exercise(
        "predict_transform",
        lesson=7,
        solution=predict_transform,
        reference=decode.predict_transform,
        hint="Get the rows first, then build two tables of shape `(H*W*A, 2)`: the offsets and the "
        "anchors. Work out centres, sizes and scores as three new tensors, and `cat` them.",
        stages=[
            Stage(_cases(lambda H, W, s: H * s, square=True)),
            Stage(_cases(lambda H, W, s: (H * s, W * s)), otherwise=bugs.SQUARE_ONLY),
            Stage(_cases(lambda H, W, s: (H * s, W * (s + 4)))),
            Stage(_cases(lambda H, W, s: (H * s - 1, W * s - 1))),
        ],
        wrong=[
            Wrong((bugs.ONE_STRIDE,), _by_width),
            *(Wrong(mix, partial(bugs.faulty_transform, bugs=mix)) for mix in _MIXES),
        ],
        columns=("x", "y", "w", "h", "objectness"),
    )
]
