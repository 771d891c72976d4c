"""Lesson 06: still figures on how a box comes about."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ...boxes import shape_iou, to_corners
from ...head.decode import place_box
from ..kit import Look, Scene, palette

H, W = 3, 5  # the small grid of these figures


def _small_grid(scene: Scene, x: float, width: float, cell: Sequence[float]) -> Scene:
    """A grid with one marked cell. The frame counts in cells."""
    frame = scene.frame(x, 50, width, width * H / W, units=(W, H))
    frame.rect(0, 0, W, H, palette.PANEL)
    frame.rect(cell[0], cell[1], 1, 1, palette.tint(palette.FOCUS, 0.7))
    frame.grid(H, W, palette.MUTED)
    return frame


def show_recipe(
    t: Sequence[float], cell: Sequence[int], anchor: Sequence[float], stride: float
) -> Scene:
    """An anchor in its cell of a 3 × 5 grid; then moved; then stretched."""
    scene = Scene(232, "An anchor starts in the middle of its cell, moves, and stretches")
    tx, ty, tw, th = t
    steps = [
        ("1. Start from the anchor", "all four numbers are 0", [0, 0, 0, 0]),
        ("2. Move its centre", f"tx = {tx:+g}, ty = {ty:+g}", [tx, ty, 0, 0]),
        ("3. Stretch it", f"tw = {tw:+g}, th = {th:+g}", [tx, ty, tw, th]),
    ]
    outputs = torch.tensor([numbers for _, _, numbers in steps]).float()
    outputs[:, :2] = outputs[:, :2].sigmoid()
    boxes = place_box(outputs, torch.tensor(cell), torch.tensor(anchor), torch.tensor(stride))
    for i, ((title, note, _), box) in enumerate(zip(steps, boxes, strict=True)):
        scene.title(6 + 260 * i, 16, title, note)
        frame = _small_grid(scene, 6 + 260 * i, 248, cell)
        if i:
            frame.box(to_corners(boxes[i - 1] / stride), palette.RULE, width=1, dashed=True)
        frame.box(to_corners(box / stride), palette.anchor(0), dashed=i < 2)
        cx, cy, w, h = box.tolist()
        frame.dot(cx / stride, cy / stride, palette.anchor(0))
        scene.text(6 + 260 * i, 216, f"centre {cx:.0f}, {cy:.0f}   size {w:.0f} × {h:.0f}", 12)
    return scene


def show_centres(cell: Tensor, rules: Mapping[str, Tensor]) -> Scene:
    """Where two rules put (N, 2) centres, given in cells, on a 3 × 5 grid."""
    scene = Scene(282, "Centres that one cell predicts, without the sigmoid and with it")
    for i, (title, centres) in enumerate(rules.items()):
        inside = (centres.floor() == cell).all(1).tolist()
        scene.title(6 + 390 * i, 16, title, f"{sum(inside)} of {len(inside)} stay in their cell")
        frame = _small_grid(scene, 6 + 390 * i, 376, cell.tolist())
        for (x, y), stays in zip(centres.tolist(), inside, strict=True):
            frame.dot(x, y, palette.INK if stays else palette.PAPER, 2.5)
    return scene


def show_stretches(look: Look, sizes: Tensor, name: str = "object") -> Scene:
    """Arrows to (N, 2) sizes: from one anchor of average size, and from the best of all anchors."""
    scene = Scene(400, "Arrows from anchors to objects: long from one anchor, short from the best")
    anchors = torch.cat([grid.anchors for grid in look.grids])
    colours = [palette.anchor(a) for grid in look.grids for a in range(len(grid.anchors))]
    logs = torch.cat([anchors, sizes]).log2()
    powers = range(math.floor(logs.min() - 0.3), math.ceil(logs.max() + 0.3) + 1)
    average = anchors.log().mean(0, keepdim=True).exp()
    panels = [
        ("One anchor", average, [palette.RULE]),
        (f"{len(anchors)} anchors", anchors, colours),
    ]
    for i, (title, starts, fills) in enumerate(panels):
        best = starts[shape_iou(sizes[:, None], starts).argmax(1)]
        longest = (sizes / best).log().abs().max()
        scene.title(64 + 390 * i, 16, title, f"tw and th need to reach ±{longest:.2f}")
        frame = _size_plane(scene, 64 + 390 * i, powers)
        at_starts, at_best, at_sizes = (
            [(w - powers[0], powers[-1] - h) for w, h in points.log2().tolist()]
            for points in (starts, best, sizes)
        )
        for place, fill in zip(at_starts, fills, strict=True):
            frame.dot(*place, fill, 7)
        for n, (start, (x, y)) in enumerate(zip(at_best, at_sizes, strict=True)):
            frame.line([start, (x, y)], arrow=True)
            beyond = 0.22 if y >= start[1] else -0.16  # on the side that the arrow points to
            frame.text(x, y + beyond, f"{name} {n}", 12, align="middle")
    return scene


def _size_plane(scene: Scene, left: float, powers: range) -> Scene:
    """Axes for width and height on which each square doubles. The frame counts in squares."""
    top, side, n = 50, 300, len(powers) - 1
    frame = scene.frame(left, top, side, side, units=(n, n))
    frame.rect(0, 0, n, n, palette.PANEL)
    frame.grid(n, n, palette.RULE, 1)
    for i, power in enumerate(powers):
        step = side * i / n
        scene.text(left + step, top + side + 13, f"{2**power:g}", 11, palette.MUTED, "middle")
        scene.text(left - 6, top + side - step, f"{2**power:g}", 11, palette.MUTED, "end")
    scene.text(left + side / 2, top + side + 34, "width in pixels", 12, palette.MUTED, "middle")
    scene.text(left - 10, top + side / n / 2, "height", 12, palette.MUTED, "end")
    return frame
