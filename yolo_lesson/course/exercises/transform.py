"""Lesson 07: the whole head, and the table that the heads make together."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...head import decode
from ...sizes import height_width
from ..checker.exercise import Case, Dice, Exercise, Stage, Wrong, variants
from ..mistakes import head as bugs
from ..mistakes import probes, row_numbers
from ..mistakes.anchors import STRIDE_ASSUMED


def count_rows(input_size: tuple[int, int], strides: list[int], A: int) -> int:
    height, width = input_size
    return sum((height // stride) * (width // stride) * A for stride in strides)


def locate_row(index: int, shapes: list[tuple[int, int, int]]) -> tuple[int, int, int, int]:
    for head, (H, W, A) in enumerate(shapes):
        if index < H * W * A:
            cell, anchor = divmod(index, A)
            grid_row, column = divmod(cell, W)
            return head, grid_row, column, anchor
        index -= H * W * A  # it is in a later head
    raise IndexError("The table does not have that many rows.")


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
            input_size(H, W, 8 << dice.level % 3),
            anchors,
            C,
        )

    return make_case


def _inputs(square: bool) -> Callable[[Dice], Case]:
    def make_case(dice: Dice) -> Case:
        H, A, W = dice.sizes(3)
        strides = [32, 16, 8][: 1 + dice.level % 3]
        return (32 * H, 32 * (H if square else W)), strides, A

    return make_case


def _tables(heads: int, pick: Callable[[Dice, int], int]) -> Callable[[Dice], Case]:
    """Cases that ask for row `pick(dice, n)` of a head with n rows: not the first head of many."""

    def make_case(dice: Dice) -> Case:
        H, A, W = dice.sizes(3)
        shapes = [(H * 2**i, W * 2**i, A + i // 2) for i in range(heads)]
        counts = [math.prod(shape) for shape in shapes]
        head = 0 if heads == 1 else 1 + dice.level % (heads - 1)
        return sum(counts[:head]) + pick(dice, counts[head]), shapes

    return make_case


def _by_width(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    """The other way to use one stride for both axes."""
    H, W = prediction.shape[2:]
    size = inp_dim if isinstance(inp_dim, int) else (inp_dim[1] * H / W, inp_dim[1])
    return bugs.faulty_transform(prediction, size, *others)


def _in_fractions(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    rows = predict_transform(prediction, inp_dim, *others)
    rows[..., :4] /= torch.tensor(height_width(inp_dim)[::-1] * 2)
    return rows


def _scores_scaled(prediction: Tensor, inp_dim: Any, *others: Any) -> Tensor:
    rows = predict_transform(prediction, inp_dim, *others)
    rows[..., 4:] *= height_width(inp_dim)[0] / prediction.shape[2]
    return rows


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
_WRONG_HEADS = [
    Wrong((bugs.ONE_STRIDE,), _by_width),
    Wrong(
        (bugs.NO_ANCHORS,), lambda x, size, a, C: predict_transform(x, size, [(1, 1)] * len(a), C)
    ),
    Wrong((bugs.FRACTIONS,), _in_fractions),
    Wrong((probes.SCORES_SCALED,), _scores_scaled),
    Wrong(
        (STRIDE_ASSUMED,),
        lambda x, _, *rest: predict_transform(x, (32 * x.shape[2], 32 * x.shape[3]), *rest),
    ),
    *variants(bugs.faulty_transform, *bugs.SWITCHES),
    *(Wrong(mix, partial(bugs.faulty_transform, bugs=mix)) for mix in _SLIPS),
]

EXERCISES = [
    Exercise(
        "count_rows",
        lesson=7,
        solution=count_rows,
        hint="A head with stride s has `height // s` grid rows and `width // s` columns. Each of "
        "those cells gives A rows.",
        stages=[Stage(_inputs(square=True)), Stage(_inputs(square=False), bugs.SQUARE_ONLY)],
        wrong=[
            Wrong((row_numbers.CELLS_FOR_ROWS,), lambda size, ss, A: count_rows(size, ss, 1)),
            Wrong(
                (row_numbers.AREA_BY_ONE_STRIDE,),
                lambda size, ss, A: sum(math.prod(size) // s * A for s in ss),
            ),
        ],
    ),
    Exercise(
        "locate_row",
        lesson=7,
        solution=locate_row,
        hint="Go through the heads, and take each one's `H * W * A` rows off the index until it "
        "fits. Then `divmod(n, d)` gives `n // d` and `n % d`: use it with A, and then with W.",
        stages=[
            Stage(_tables(1, lambda dice, n: dice.randrange(n // 3, n - 1))),
            Stage(_tables(3, lambda dice, n: dice.randrange(1, n))),
            Stage(_tables(3, lambda dice, n: 0 if dice.level < 4 else n - 1)),
        ],
        wrong=variants(row_numbers.faulty_locate, *row_numbers.SWITCHES, most=1),
    ),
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
        wrong=_WRONG_HEADS,
        columns=("x", "y", "w", "h", "objectness"),
    ),
]
