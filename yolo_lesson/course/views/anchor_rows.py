"""Lesson 06: the two ways to repeat a table, and which of them each table needs."""

import torch

from ...boxes import to_corners
from ..checker.exercise import Mistake
from ..kit import Explorer, Scene, choice, palette, slider
from ..mistakes.head import ANCHORS_INTERLEAVED, OFFSETS_TILED, faulty_anchors, faulty_offsets

H, W, A = 2, 4, 3
ANCHORS = ((0.35, 0.75), (0.85, 0.35), (0.65, 0.6))  # in cells
LEFT, STEP = 128, 27  # where the strips start, and the width of one row in them

Slot = tuple[int, int, int]  # x, y, anchor


def repeat_explorer() -> Explorer:
    """Build the offsets and the anchors of 24 rows in either way, and see which rows fit."""
    controls = {
        "tiled": choice("offsets", {"repeat(1, A).view(-1, 2)": False, "repeat(A, 1)": True}),
        "interleaved": choice(
            "anchors", {"repeat(H*W, 1)": False, "repeat(1, H*W).view(-1, 2)": True}, True
        ),
        "index": slider("row", 4, 0, H * W * A - 1),
    }
    return Explorer(_scene, controls)


def slots_given(bugs: list[Mistake]) -> list[Slot]:
    """The cell and the anchor that the two tables give to each row."""
    cells = faulty_offsets(H, W, A, bugs).int().tolist()
    anchors = faulty_anchors(torch.arange(A)[:, None], H * W, bugs)[:, 0].tolist()
    return [(x, y, a) for (x, y), a in zip(cells, anchors, strict=True)]


def _scene(tiled: bool, interleaved: bool, index: int) -> Scene:
    scene = Scene(446, "The cell and anchor of each row, above those that the two tables give it")
    true = slots_given([])
    given = slots_given([OFFSETS_TILED] * tiled + [ANCHORS_INTERLEAVED] * interleaved)
    fits = [a == b for a, b in zip(true, given, strict=True)]

    scene.rect(LEFT + index * STEP, 4, STEP, 244, palette.FOCUS)
    scene.text(LEFT - 8, 18, "row", 12, palette.MUTED, "end")
    scene.text(LEFT - 8, 234, f"{sum(fits)} of {len(fits)} fit", 13, align="end", bold=True)
    for i, fit in enumerate(fits):
        x, colour = LEFT + (i + 0.5) * STEP, palette.GREEN if fit else palette.RED
        scene.text(x, 18, i, 12, align="middle", mono=True)
        scene.text(x, 234, "✓" if fit else "✗", 15, colour, "middle")
    _draw_strip(scene, 34, ("The row", "comes", "from"), true)
    _draw_strip(scene, 134, ("The", "tables", "give it"), given)
    scene.on_point(LEFT, 4, len(true) * STEP, 244, lambda x, y: {"index": int(x / STEP)})

    _draw_slot(scene, LEFT, f"Row {index} means this box", true[index])
    _draw_slot(scene, LEFT + 344, "It is decoded as this box", given[index])
    return scene


def _draw_strip(scene: Scene, y: float, title: tuple[str, ...], slots: list[Slot]) -> None:
    def fill(line: int, i: int) -> str:
        col, row, a = slots[i]
        if line == 2:
            return palette.tint(palette.anchor(a), 0.8)
        return palette.PAPER if (row * W + col) % 2 else palette.tint(palette.MUTED, 0.25)

    scene.table(LEFT, y, zip(*slots, strict=True), (STEP, 28), fill)
    for line, (label, words) in enumerate(zip(("x", "y", "anchor"), title, strict=True)):
        scene.text(4, y + 24 + 18 * line, words, 13, bold=True)
        scene.text(LEFT - 8, y + 14 + 28 * line, label, 12, palette.MUTED, "end")


def _draw_slot(scene: Scene, left: float, title: str, slot: Slot) -> None:
    x, y, a = slot
    scene.title(left, 272, title)
    frame = scene.frame(left, 288, 304, 152, units=(W, H))
    frame.rect(0, 0, W, H, palette.PANEL)
    frame.grid(H, W, palette.MUTED)
    frame.box(to_corners(torch.tensor([x + 0.5, y + 0.5, *ANCHORS[a]])), palette.anchor(a))
    frame.text(x + 0.5, y + 0.5, a, 12, align="middle")
