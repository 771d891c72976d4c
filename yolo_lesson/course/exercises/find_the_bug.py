"""Lesson 09: the tools for testing a head."""

import torch
from torch import Tensor

from ..checker.exercise import Case, Dice, Exercise, Mistake, Stage, variants
from ..mistakes import head, probes

Anchors = list[tuple[int, int]]
Mix = tuple[Mistake, ...]


def zero_map_boxes(H: int, W: int, stride: int, anchors: list[tuple[int, int]]) -> Tensor:
    boxes = [
        [(col + 0.5) * stride, (row + 0.5) * stride, w, h]
        for row in range(H)
        for col in range(W)
        for w, h in anchors
    ]
    return torch.tensor(boxes)


def lit_map(A: int, C: int, H: int, W: int, a: int, row: int, col: int) -> Tensor:
    raw = torch.zeros(A, 5 + C, H, W)
    raw[:, 4] = -10
    raw[a, 4, row, col] = 10
    return raw.view(1, A * (5 + C), H, W)


def port_to_rows(output: Tensor, stride: int) -> Tensor:
    rows = output.permute(0, 2, 3, 1, 4).flatten(1, 3)  # (B, H*W*A, 5+C)
    return torch.cat([rows[..., :4] * stride, rows[..., 4:]], dim=-1)


def _zero_case(dice: Dice) -> Case:
    A, H, W = dice.sizes(3)
    anchors = [(dice.randrange(10, 90, 2), dice.randrange(11, 91, 2)) for _ in range(A)]
    return H, W, dice.choice([8, 16, 32]), anchors


def _wrong_zero(H: int, W: int, stride: int, anchors: Anchors, bugs: Mix) -> Tensor:
    raw = torch.zeros(1, len(anchors) * 6, H, W)
    # Without its sigmoid, a raw 0 stays 0.
    switches = [head.NO_SIGMOID_XY if bug == probes.SIGMOID_OF_ZERO else bug for bug in bugs]
    return head.faulty_transform(raw, (H * stride, W * stride), anchors, 1, switches)[0, :, :4]


def _lit_case(dice: Dice) -> Case:
    """Row and column differ, and each would fit on the other's axis."""
    A, C, H, W = dice.sizes(4)
    return A, C, H, W, dice.randrange(1, A), *dice.sample(range(min(H, W)), 2)


def _wrong_lit(A: int, C: int, H: int, W: int, a: int, row: int, col: int, bugs: Mix) -> Tensor:
    row, col = (col, row) if probes.PROBE_AXES_SWAPPED in bugs else (row, col)
    raw = torch.full((A, 5 + C, H, W), -10.0 * (probes.PROBE_ALL_DARK in bugs))
    raw[:, 4] = 0 if probes.PROBE_NOT_DARK in bugs else -10
    raw[a, 4, row, col] = 10
    return (raw.transpose(0, 1) if head.ENTRY_MAJOR in bugs else raw).reshape(1, -1, H, W)


def _port_case(dice: Dice) -> Case:
    A, H, B, W = dice.sizes(4)
    return dice.between(0, 1, B, A, H, W, 11 + dice.level), dice.choice([8, 16, 32])


def _wrong_port(output: Tensor, stride: int, bugs: Mix) -> Tensor:
    slots = output if head.ANCHOR_MAJOR in bugs else output.permute(0, 2, 3, 1, 4)
    rows = (slots.transpose(1, 2) if head.COLUMN_MAJOR in bugs else slots).flatten(1, 3)
    factors = torch.ones(rows.shape[-1])
    factors[:2] = 1 if head.STRIDE_NEVER in bugs else stride
    factors[2:4] = 1 if head.STRIDE_NEVER in bugs or head.SIZES_IN_CELLS in bugs else stride
    factors[4:] = stride if probes.SCORES_SCALED in bugs else 1
    return rows * factors


_WRONG_ZERO = variants(
    _wrong_zero,
    probes.SIGMOID_OF_ZERO, head.XY_SWAPPED, head.ANCHOR_MAJOR, head.COLUMN_MAJOR,
    head.OFFSETS_TILED, head.ANCHORS_INTERLEAVED, head.CENTRES_IN_CELLS, head.ANCHORS_AS_CELLS,
)  # fmt: skip
_WRONG_LIT = variants(
    _wrong_lit,
    probes.PROBE_AXES_SWAPPED,
    probes.PROBE_NOT_DARK,
    probes.PROBE_ALL_DARK,
    head.ENTRY_MAJOR,
)
_WRONG_PORT = variants(
    _wrong_port,
    head.ANCHOR_MAJOR, head.COLUMN_MAJOR, head.STRIDE_NEVER, head.SIZES_IN_CELLS,
    probes.SCORES_SCALED,
)  # fmt: skip

EXERCISES = [
    Exercise(
        "zero_map_boxes",
        lesson=9,
        solution=zero_map_boxes,
        hint="sigmoid(0) is 0.5 and exp(0) is 1. Three plain loops will do: grid rows outside, "
        "then columns, and anchors inside.",
        stages=[Stage(_zero_case)],
        wrong=_WRONG_ZERO,
        columns=("cx", "cy", "w", "h"),
    ),
    Exercise(
        "lit_map",
        lesson=9,
        solution=lit_map,
        hint="Start from zeros of shape `(A, 5 + C, H, W)`, where objectness is `[:, 4]`. Set the "
        "values there, and `view` the result as a raw map at the end.",
        stages=[Stage(_lit_case)],
        wrong=_WRONG_LIT,
    ),
    Exercise(
        "port_to_rows",
        lesson=9,
        solution=port_to_rows,
        hint="`permute` to `(B, H, W, A, 5+C)` before you merge the three middle axes. Then "
        "multiply the first four columns only.",
        stages=[Stage(_port_case)],
        wrong=_WRONG_PORT,
        columns=("x", "y", "w", "h", "objectness"),
    ),
]
