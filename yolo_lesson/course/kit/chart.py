"""Axes for a curve that a widget redraws."""

from collections.abc import Sequence

from . import palette
from .scene import Scene


class Chart:
    """A pair of axes in a scene, to draw in with the data's own coordinates."""

    def __init__(
        self, scene: Scene, x: float, y: float, size: tuple[float, float],
        xs: Sequence[float], ys: Sequence[float], x_name: str,
    ) -> None:  # fmt: skip
        """`xs` and `ys` are the ticks, from lowest to highest."""
        self.scene, self.corner, self.size, self.xs, self.ys = scene, (x, y), size, xs, ys
        for tick in xs:
            self.line([(tick, ys[0]), (tick, ys[-1])], palette.RULE, 1 if tick == 0 else 0.4)
            scene.text(self.at(tick, 0)[0], y + size[1] + 14, f"{tick:g}", 11, align="middle")
        for tick in ys:
            self.line([(xs[0], tick), (xs[-1], tick)], palette.RULE, 1 if tick == 0 else 0.4)
            scene.text(x - 8, self.at(0, tick)[1], f"{tick:g}", 11, align="end")
        scene.text(x + size[0] / 2, y + size[1] + 32, x_name, 12, palette.MUTED, "middle")

    def at(self, x: float, y: float) -> tuple[float, float]:
        """The place of a data point in the scene."""
        across = (x - self.xs[0]) / (self.xs[-1] - self.xs[0])
        up = (y - self.ys[0]) / (self.ys[-1] - self.ys[0])
        return self.corner[0] + across * self.size[0], self.corner[1] + (1 - up) * self.size[1]

    def line(self, points: Sequence[Sequence[float]], colour: str, width: float) -> None:
        """A line through data points."""
        self.scene.line([self.at(*point) for point in points], colour, width)
