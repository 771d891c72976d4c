"""Lesson 12: a recorded `delta`, drawn as one small grid for each anchor and entry."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, product
from typing import Any, NamedTuple

import torch

from ...boxes import to_corners
from ...head.decode import Grid, place_box
from ...head.layout import BOX, entry_index, to_slots
from ...head.settings import Head
from ..kit import Scene, palette
from ..kit.scene import WIDTH, Changes
from .tape import Write

CLASS_NAMES = ("cow", "horse", "sheep")
ENTRY_NAMES = ("x", "y", "w", "h", "obj", *CLASS_NAMES)
MAPS_HEIGHT = 186
_LEFT, _GAP, _BAND = 70, 9, 70  # the margin for names; between two maps; one anchor's row of maps


class Slot(NamedTuple):
    row: int
    col: int
    anchor: int


History = dict[int, list[float]]  # for each offset, the values written there so far


def history(writes: Sequence[Write]) -> History:
    """Replay some writes."""
    values: History = {}
    for write in writes:
        values.setdefault(write.offset, []).append(write.value)
    return values


@dataclass(frozen=True)
class Trace:
    """What the lesson's loops did to a layer with one image."""

    output: list[float]
    writes: list[Write]
    offsets: dict[Slot, list[int]]  # where a slot's entries lie; slots in the order of the loops
    boxes: dict[Slot, list[float]]  # corners, in image fractions
    truths: list[list[float]]  # the same
    shape: tuple[int, int, int]  # H, W, A

    @classmethod
    def of(cls, layer: Any) -> "Trace":
        """Read the lesson's `layer`, whose `delta` is a `Tape`."""
        H, W, A = layer.h, layer.w, layer.n
        head = Head(layer.all_anchors, layer.mask, layer.classes, kind="region")
        slots = [Slot(*slot) for slot in product(range(H), range(W), range(A))]
        offsets = {
            s: [
                entry_index(head, (H, W), 0, s.anchor, entry, s.row, s.col)
                for entry in range(5 + head.classes)
            ]
            for s in slots
        }
        output = torch.tensor(layer.output).view(1, -1, H, W)
        grid = Grid.of(output, head, 1)  # an input of size 1 gives image fractions
        outputs = to_slots(output, head)[0, ..., BOX]
        boxes = place_box(outputs, grid.cells[:, :, None], grid.anchors, grid.stride)
        corners = to_corners(boxes).reshape(-1, 4).tolist()
        rows = torch.tensor(layer.truth).view(-1, 5)[:, BOX]
        truths = to_corners(rows[(rows[:, 0] == 0).cumsum(0) == 0]).tolist()
        by_slot = dict(zip(slots, corners, strict=True))
        return cls(layer.output, layer.delta.writes, offsets, by_slot, truths, (H, W, A))

    def steps(self) -> list[tuple[Slot, list[Write]]]:
        """The writes in groups: what one line of code wrote to one slot in a row."""
        slot_at = {offset: slot for slot, offsets in self.offsets.items() for offset in offsets}
        runs = groupby(self.writes, lambda w: (slot_at[w.offset], w.function, w.line))
        return [(slot, list(writes)) for (slot, *_), writes in runs]


def push_colour(delta: float) -> str:
    """Blue for up and red for down. The square root keeps weak pushes visible."""
    strength = min(0.85, abs(delta) ** 0.5 * 0.75 + 0.08) if delta else 0
    return _tint(palette.BLUE if delta > 0 else palette.RED, round(strength, 2))


_tint = cache(palette.tint)


def draw_maps(
    scene: Scene,
    top: float,
    trace: Trace,
    values: History,
    marked: Sequence[int] = (),
    pointed: Callable[[Slot, int], Changes] | None = None,
) -> None:
    """Draw `values`, with a ring around the `marked` offsets. `pointed` gets a slot and entry."""
    H, W, A = trace.shape
    pitch = (WIDTH - _LEFT) / len(ENTRY_NAMES)
    w, h = (pitch - _GAP) / W, (_BAND - _GAP) / H

    def corner(slot: Slot, entry: int) -> tuple[float, float]:
        return _LEFT + entry * pitch + slot.col * w, top + 22 + slot.anchor * _BAND + slot.row * h

    rings = []
    for slot, offsets in trace.offsets.items():
        for entry, offset in enumerate(offsets):
            _draw_square(scene, *corner(slot, entry), w, h, values.get(offset, []))
            rings += [corner(slot, entry)] * (offset in marked)
    for x, y in rings:
        scene.box((x, y, x + w, y + h), palette.FOCUS, width=2.5)
    for entry, name in enumerate(ENTRY_NAMES):
        scene.text(_LEFT + entry * pitch + W * w / 2, top + 10, name, 12, align="middle")
    for a in range(A):
        y = top + 22 + a * _BAND
        scene.rect(2, y, _LEFT - 8, H * h, palette.tint(palette.anchor(a), 0.7))
        scene.text(_LEFT / 2 - 2, y + H * h / 2, f"anchor {a}", 12, align="middle")
    if pointed:

        def point(x: float, y: float) -> Changes:
            (entry, x), (a, y) = divmod(x, pitch), divmod(y, _BAND)
            slot = Slot(int(y / h), int(x / w), int(a))
            return pointed(slot, int(entry)) if slot in trace.offsets else {}  # not in a gap

        scene.on_point(_LEFT, top + 22, WIDTH - _LEFT - _GAP, A * _BAND - _GAP, point)
    _draw_legend(scene, top + 24 + A * _BAND)


def _draw_square(scene: Scene, x: float, y: float, w: float, h: float, values: list[float]) -> None:
    scene.rect(x, y, w, h, push_colour(values[-1]) if values else palette.PANEL, palette.RULE)
    if values:
        sign = "+" if values[-1] > 0 else "−" if values[-1] < 0 else "0"
        scene.text(x + w / 2, y + h / 2, sign, 12, align="middle")
    if len(values) > 1:
        scene.line([(x + w - 7, y), (x + w, y), (x + w, y + 7)], width=0, fill=palette.INK)


def _draw_legend(scene: Scene, y: float) -> None:
    x = float(_LEFT)
    for values, meaning in [
        ([], "never written"),
        ([0.5], "pushed up"),
        ([-0.5], "pushed down"),
        ([0.0], "set to 0"),
        ([0.0, 0.5], "overwritten"),
    ]:
        _draw_square(scene, x, y, 18, 18, values)
        scene.text(x + 24, y + 9, meaning, 12, palette.MUTED)
        x += 136
