"""The start page's map: which lesson builds on which."""

from typing import NamedTuple

from ..kit import Scene, palette


class Stop(NamedTuple):
    """A lesson on the map."""

    topic: str
    builds_on: tuple[int, ...]
    column: int
    row: int


STOPS = {
    1: Stop("first look", (), 0, 0),
    2: Stop("cfg", (1,), 1, 0),
    3: Stop("network", (2,), 1, 1),
    4: Stop("reshape", (1, 2), 2, 0),
    5: Stop("offsets", (4,), 3, 0),
    6: Stop("anchors", (5,), 4, 0),
    7: Stop("whole head", (4, 5, 6), 5, 0),
    8: Stop("detections", (7,), 4, 1),
    9: Stop("find the bug", (4, 5, 6, 7, 8), 3, 1),
    10: Stop("flat array", (4, 7), 5, 1),
    11: Stop("assignment", (2, 6, 8), 4, 2),
    12: Stop("v2's loss", (10, 11), 5, 2),
    13: Stop("v3's loss", (11, 12), 5, 3),
    14: Stop("training", (12, 13), 4, 3),
    15: Stop("evaluation", (8,), 3, 2),
    16: Stop("your data", (2, 11, 14, 15), 3, 3),
}
SHORT_ROUTE = (1, 2, 4, 5, 6, 7)
_BOX, _STEP = complex(100, 42), complex(132, 68)  # points and sizes are x + y·j


def _before(number: int) -> set[int]:
    """All the lessons that this one rests on, directly or not."""
    return {n for direct in STOPS[number].builds_on for n in (direct, *_before(direct))}


def _centre(number: int) -> complex:
    stop = STOPS[number]
    return complex(60 + stop.column * _STEP.real, 32 + stop.row * _STEP.imag)


def _arrow(scene: Scene, start: complex, end: complex) -> None:
    """An arrow between two boxes, from the edge of one to the edge of the other."""
    way = end - start
    inside = way / max(abs(way.real) / (_BOX.real + 6), abs(way.imag) / (_BOX.imag + 6)) / 2
    scene.line(
        [(p.real, p.imag) for p in (start + inside, end - inside)], palette.MUTED, arrow=True
    )


def show_map() -> Scene:
    """The lessons, with an arrow from each to those that build on it."""
    scene = Scene(268, "A map of the 16 lessons, and of which builds on which, as in the table")
    for number, stop in STOPS.items():
        implied = {n for direct in stop.builds_on for n in _before(direct)}
        for source in sorted(set(stop.builds_on) - implied):
            _arrow(scene, _centre(source), _centre(number))
    for number, stop in STOPS.items():
        centre, is_short = _centre(number), number in SHORT_ROUTE
        corner = centre - _BOX / 2
        fill = palette.tint(palette.SKY) if is_short else palette.PANEL
        edge, width = (palette.BLUE, 2.5) if is_short else (palette.RULE, 1)
        scene.rect(corner.real, corner.imag, _BOX.real, _BOX.imag, fill, edge, width, radius=6)
        scene.text(centre.real, centre.imag - 9, number, 14, align="middle", bold=True)
        scene.text(centre.real, centre.imag + 9, stop.topic, 12, align="middle")
    scene.rect(10, 228, 26, 16, palette.tint(palette.SKY), palette.BLUE, 2.5, radius=4)
    scene.text(44, 236, "the short route", 12, palette.MUTED)
    return scene
