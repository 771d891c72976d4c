"""Lesson 05: the table of offsets of a tiny grid, step by step.

A number has the colour of the cell that its (x, y) pair names, so the colours follow the pairs.
"""

from collections.abc import Mapping
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..kit import Explorer, Scene, choice, palette, slider

Indexing = Literal["xy", "ij"]
Cell = tuple[int, int]  # (x, y): its column, then its grid row

HUES = (palette.GREEN, "#7E57C2", palette.RED)  # one for each grid row
STEPS = ("meshgrid", "columns", "cat", "repeat", "view", "unsqueeze")
SQUARE = (24, 18)
TOP, FOLD = 62, 15  # where the tables start, and the lines after which a long one is folded


class Chain(NamedTuple):
    """The result of each step, up to the view."""

    x: Tensor
    y: Tensor
    pairs: Tensor
    repeated: Tensor
    offsets: Tensor


@cache
def chain(H: int, W: int, A: int, indexing: Indexing = "xy", tile: bool = False) -> Chain:
    """Run the steps of the lesson."""
    x, y = map(torch.tensor, np.meshgrid(np.arange(W), np.arange(H), indexing=indexing))
    pairs = torch.cat([x.view(-1, 1), y.view(-1, 1)], dim=1)
    repeated = pairs.repeat(A, 1) if tile else pairs.repeat(1, A)
    return Chain(x, y, pairs, repeated, repeated.view(-1, 2))


def cell_of(row: int, W: int, A: int) -> Cell:
    """The cell that a row of the table belongs to."""
    y, x = divmod(row // A, W)
    return x, y


def show_steps() -> Scene:
    """All the steps for a 2 × 2 grid with three anchors."""
    return _steps_scene(2, 2, 3, len(STEPS), "xy", False, row=4)


def steps_explorer() -> Explorer:
    """The steps for a 3 × 5 grid with two anchors, and two ways to get them wrong."""
    H, W, A = 3, 5, 2
    controls = {
        "step": slider("step", len(STEPS), 1, len(STEPS)),
        "row": slider("follow row", 17, 0, H * W * A - 1),
        "indexing": choice("meshgrid", {'indexing="xy"': "xy", 'indexing="ij"': "ij"}),
        "tile": choice("repeat", {"interleave: repeat(1, A)": False, "tile: repeat(A, 1)": True}),
    }
    return Explorer(partial(_steps_scene, H, W, A), controls)


def show_orders(tables: Mapping[str, Tensor], W: int, A: int) -> Scene:
    """Short (rows, 2) tables laid on their side, below the cell and the anchor of each row."""
    count = len(next(iter(tables.values())))
    needed = [cell_of(row, W, A) for row in range(count)]
    scene = Scene(
        112 + 52 * len(tables), "The offset that each row needs, and the one that it gets"
    )
    left, w = 210, 564 / count
    for y, label in ((16, "row"), (42, "its anchor"), (70, "its cell (x, y)")):
        scene.text(left - 10, y, label, 12, palette.MUTED, "end")
    for row, cell in enumerate(needed):
        x = left + row * w
        scene.text(x + w / 2, 16, row, 12, palette.MUTED, "middle")
        scene.table(x, 30, [[row % A]], (w, 24), palette.tint(palette.anchor(row % A), 0.7))
        scene.table(x, 58, [["{}, {}".format(*cell)]], (w, 24), _colour(cell, W))
    for i, (title, table) in enumerate(tables.items()):
        y = 108 + 52 * i
        scene.text(left - 10, y + 12, title, 13, align="end", mono=True)
        for row, (across, down) in enumerate(table.long().tolist()):
            x = left + row * w
            scene.table(x, y, [[f"{across}, {down}"]], (w, 24), _colour((across, down), W))
            _draw_verdict(scene, x + w / 2, y + 35, (across, down) == needed[row])
    return scene


def _steps_scene(
    H: int, W: int, A: int, step: int, indexing: Indexing, tile: bool, row: int
) -> Scene:
    made = chain(H, W, A, indexing, tile)
    bottom = TOP + min(FOLD, H * W * A) * SQUARE[1] + 14
    scene = Scene(bottom + 128, f"From meshgrid to the offsets of a {H} × {W} grid, step by step")
    got: list[Cell] = [(x, y) for x, y in made.offsets.tolist()]
    draw = partial(_draw_table, scene, W, got[row])
    xs, ys = made.x.tolist(), made.y.tolist()
    cells = [[*zip(*lines, strict=True)] for lines in zip(xs, ys, strict=True)]
    pairs = _in_pairs(made.pairs)
    lefts = (20, 166, 256, 328, 468) if W > 2 else (20, 130, 230, 310, 510)

    below = TOP + len(xs) * SQUARE[1] + 26
    for name, y, numbers in (("x", TOP, xs), ("y", below, ys)):
        scene.text(6, y + 9, name, 12, bold=True, mono=True)
        draw(lefts[0], y, numbers, cells)
    for axis in (0, 1) if step >= 2 else ():
        column = made.pairs[:, axis, None].tolist()
        scene.text(lefts[1] + 32 * axis + 12, TOP - 9, "xy"[axis], 12, align="middle", bold=True)
        draw(lefts[1] + 32 * axis, TOP, column, pairs)
    if step >= 3:
        draw(lefts[2], TOP, made.pairs.tolist(), pairs)
    for i, part in enumerate(made.repeated.split(FOLD) if step >= 4 else ()):
        draw(lefts[3] + 56 * i, TOP, part.tolist(), _in_pairs(part))
    for i, part in enumerate(made.offsets.split(FOLD) if step >= 5 else ()):
        _draw_rows(scene, W, lefts[4] + 74 * i, part, i * FOLD, row)
    if step >= 6:
        _draw_grid(scene, H, W, A, got, row)

    shapes = [made.x.shape, (H * W, 1), *(table.shape for table in made[2:]), (1, H * W * A, 2)]
    for i, x in enumerate([6, lefts[1] - 8, *lefts[2:4], lefts[4] - 14, 614]):
        scene.text(x, 14, f"{i + 1} {STEPS[i]}", 13, _ink(i < step), bold=True)
        scene.text(x, 33, tuple(shapes[i]) if i < step else "", 12, palette.MUTED)
    _draw_code(scene, bottom, step, "GG" if H == W else "WH", indexing, tile)
    return scene


def _in_pairs(table: Tensor) -> list[list[Cell]]:
    """For each number of a table of (x, y) pairs, the pair that it is part of."""
    lines = table.view(len(table), -1, 2).tolist()
    return [[(x, y) for x, y in line for _ in "xy"] for line in lines]


def _colour(cell: Cell, W: int) -> str:
    """A hue for the grid row, stronger for each column."""
    return palette.tint(HUES[cell[1] % len(HUES)], 0.14 + 0.5 * min(1, cell[0] / max(1, W - 1)))


def _ink(reached: bool) -> str:
    return palette.INK if reached else palette.tint(palette.MUTED, 0.7)


def _draw_table(
    scene: Scene, W: int, chosen: Cell | None, x: float, y: float, numbers: list[list[int]],
    cells: list[list[Cell]],
) -> None:  # fmt: skip
    def fill(i: int, j: int) -> str:
        return palette.FOCUS if cells[i][j] == chosen else _colour(cells[i][j], W)

    scene.table(x, y, numbers, SQUARE, fill)


def _draw_rows(scene: Scene, W: int, x: float, part: Tensor, first: int, row: int) -> None:
    """One fold of the final table, with its row numbers."""
    w, h = SQUARE
    _draw_table(scene, W, None, x, TOP, part.tolist(), _in_pairs(part))
    for i in range(len(part)):
        scene.text(x - 4, TOP + (i + 0.5) * h, first + i, 10, palette.MUTED, "end")
        if first + i == row:
            scene.table(x, TOP + i * h, [part[i].tolist()], SQUARE, palette.FOCUS)
            scene.rect(x, TOP + i * h, 2 * w, h, stroke=palette.INK, width=2)
    scene.on_point(x, TOP, 2 * w, len(part) * h, lambda _, dy: {"row": first + int(dy / h)})


def _draw_grid(scene: Scene, H: int, W: int, A: int, got: list[Cell], row: int) -> None:
    """The grid, with a mark for each slot: did its row get this cell's offset?"""
    left, w, h = 614, 160 / W, 34
    for r, cell in enumerate(got):
        x, y = cell_of(r, W, A)
        if r % A == 0:
            scene.rect(left + x * w, TOP + y * h, w, h, _colour((x, y), W), palette.PAPER, 2)
        across, down = left + (x + (r % A + 0.5) / A) * w, TOP + (y + 0.5) * h
        if r == row:
            scene.rect(across - 7, down - 10, 14, 20, palette.FOCUS, palette.INK)
        _draw_verdict(scene, across, down, cell == (x, y))
    scene.on_point(
        left, TOP, W * w, H * h, lambda dx, dy: {"row": int(dy / h) * W * A + int(dx / w * A)}
    )
    right = sum(cell == cell_of(r, W, A) for r, cell in enumerate(got))
    y = TOP + H * h
    scene.text(left, y + 16, "one mark for each row", 11, palette.MUTED)
    scene.text(left, y + 44, f"{right} of {len(got)} are right", 13, bold=True)
    scene.text(left, y + 76, f"Row {row} needs {cell_of(row, W, A)}", 12)
    scene.text(left, y + 95, f"and gets {got[row]}.", 12)


def _draw_verdict(scene: Scene, x: float, y: float, right: bool) -> None:
    mark, colour = ("✓", palette.INK) if right else ("✗", "#9B1C00")
    scene.text(x, y, mark, 13, colour, "middle", bold=not right)


def _draw_code(
    scene: Scene, y: float, step: int, sides: str, indexing: Indexing, tile: bool
) -> None:
    lines = [
        f'x, y = np.meshgrid(np.arange({sides[0]}), np.arange({sides[1]}), indexing="{indexing}")',
        "x_column, y_column = torch.tensor(x).view(-1, 1), torch.tensor(y).view(-1, 1)",
        "pairs = torch.cat([x_column, y_column], dim=1)",
        f"repeated = pairs.repeat({'A, 1' if tile else '1, A'})",
        "offsets = repeated.view(-1, 2)",
        "offsets = offsets.unsqueeze(0)",
    ]
    scene.rect(2, y, scene.width - 4, 124, palette.PANEL, radius=5)
    for i, line in enumerate(lines):
        text = f"{i + 1}  {line}"
        scene.text(12, y + 15 + 19 * i, text, 12, _ink(i < step), bold=i + 1 == step, mono=True)
