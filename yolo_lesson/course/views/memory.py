"""Lesson 10: the layout of Darknet's flat array, on a tensor small enough to read."""

import math
from collections.abc import Sequence

import torch

from ..kit import Explorer, Scene, palette, slider

AXES = {"b": "image", "a": "anchor", "entry": "entry", "row": "grid row", "col": "column"}
BAR_LEFT, BAR_WIDTH, BAR_HEIGHT = 78, 540, 22


def entry_name(entry: int) -> str:
    """A short name, such as `tx`, `obj`, or `c0` for class 0."""
    return ("tx", "ty", "tw", "th", "obj")[entry] if entry < 5 else f"c{entry - 5}"


def zoom_explorer(shape: Sequence[int]) -> Explorer:
    """Choose an index of a (B, A, 5+C, H, W) tensor, and see its offset add up."""

    def draw(**index: int) -> Scene:
        scene = Scene(326, "The flat array, magnified five times from an image down to one number")
        scene.text(BAR_LEFT, 14, f"The whole array: {math.prod(shape):,} numbers", 14, bold=True)
        scene.text(774, 14, "index × stride", 12, palette.MUTED, "end")
        offset = draw_zoom(scene, 32, 56, shape, index)
        scene.line([(640, 290), (774, 290)])
        scene.text(774, 308, f"offset {offset:,}", 14, align="end", bold=True)
        note = "Each bar is the yellow part of the bar above it, magnified."
        scene.text(BAR_LEFT, 308, note, 12, palette.MUTED)
        return scene

    controls = {
        axis: slider(label, size // 2, 0, size - 1)
        for (axis, label), size in zip(AXES.items(), shape, strict=True)
    }
    return Explorer(draw, controls)


def draw_zoom(
    scene: Scene, top: float, pitch: float, shape: Sequence[int], index: dict[str, int]
) -> int:
    """One bar for each axis in `index`, cut into its parts. Returns the offset that they sum to."""
    offset = 0
    for level, (axis, chosen) in enumerate(index.items()):
        y, stride = top + level * pitch, math.prod(shape[level + 1 :])
        part = BAR_WIDTH / shape[level]
        if level + 1 < len(index):
            left, near, far = BAR_LEFT + chosen * part, y + BAR_HEIGHT, y + pitch
            beam = [(left, near), (BAR_LEFT, far), (BAR_LEFT + BAR_WIDTH, far), (left + part, near)]
            scene.line(beam, "none", fill=palette.tint(palette.FOCUS, 0.3))
        _draw_bar(scene, y, axis, shape[level], index)
        term = f"{chosen} × {stride:,} = {chosen * stride:,}"
        scene.text(774, y + BAR_HEIGHT / 2, term, 12, align="end")
        offset += chosen * stride
    return offset


def _draw_bar(scene: Scene, y: float, axis: str, parts: int, index: dict[str, int]) -> None:
    width, middle = BAR_WIDTH / parts, y + BAR_HEIGHT / 2
    scene.text(BAR_LEFT - 8, middle, AXES[axis], 12, palette.MUTED, "end")
    for i in range(parts):
        fill = palette.tint(palette.anchor(i if axis == "a" else index["a"]))
        fill = palette.FOCUS if i == index[axis] else palette.PANEL if axis == "b" else fill
        scene.rect(BAR_LEFT + i * width, y, width, BAR_HEIGHT, fill, palette.MUTED, 0.5)
    for i in range(0, parts, 1 if width > 16 else 5):
        label = entry_name(i) if axis == "entry" else i
        size = 12 if width > 30 else 9
        scene.text(BAR_LEFT + (i + 0.5) * width, middle, label, size, align="middle")
    scene.on_point(BAR_LEFT, y, BAR_WIDTH, BAR_HEIGHT, lambda x, _: {axis: int(x / width)})


def show_planes(shape: Sequence[int], row: int, col: int) -> Scene:
    """The offsets of image 0, plane by plane, with one cell marked in each."""
    _, A, entries, H, W = shape
    offsets = torch.arange(math.prod(shape)).view(*shape)[0].tolist()
    pitch, block_height = 776 / entries, 17 * H + 32
    scene = Scene(22 + A * block_height, "Each anchor's block of planes, with one cell marked")
    for entry in range(entries):
        scene.text(entry * pitch + pitch / 2, 12, entry_name(entry), align="middle", bold=True)
    for a, block in enumerate(offsets):
        y = 22 + a * block_height
        title = f"anchor {a}: offsets {block[0][0][0]} to {block[-1][-1][-1]}"
        scene.text(4, y + 13, title, 12, palette.MUTED)
        fills = [[palette.tint(palette.anchor(a))] * W for _ in range(H)]
        fills[row][col] = palette.FOCUS
        for entry, plane in enumerate(block):
            _draw_table(scene, 4 + entry * pitch, y + 24, plane, ((pitch - 5) / W, 17), fills, 9.5)
    return scene


def show_numberings(shape: Sequence[int]) -> Scene:
    """The slots of one image, numbered as Darknet's locations and as decoded rows."""
    _, A, _, H, W = shape
    count = torch.arange(A * H * W)
    numberings = [
        ("Darknet's location", "anchor by anchor", count.view(A, H, W)),
        ("The decoded table's row", "cell by cell", count.view(H, W, A).permute(2, 0, 1)),
    ]
    scene = Scene(74 + 22 * H, "The same slots, numbered anchor by anchor and cell by cell")
    pitch = 372 / A
    for i, (title, note, numbers) in enumerate(numberings):
        scene.title(4 + 404 * i, 14, title, note)
        for a, plane in enumerate(numbers.tolist()):
            x, fills = 4 + 404 * i + a * pitch, [[palette.tint(palette.anchor(a))] * W] * H
            _draw_table(scene, x, 48, plane, ((pitch - 6) / W, 22), fills, 11)
            scene.text(x + pitch / 2 - 3, 61 + 22 * H, f"anchor {a}", 12, palette.MUTED, "middle")
    return scene


def _draw_table(
    scene: Scene, x: float, y: float, numbers: list[list[int]], cell: tuple[float, float],
    fills: list[list[str]], size: float,
) -> None:  # fmt: skip
    scene.table(x, y, numbers, cell, lambda row, col: fills[row][col], size)
