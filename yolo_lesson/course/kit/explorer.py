"""A widget: some controls, and a picture that follows them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from ...errors import FormatError
from .palette import RED
from .scene import WIDTH, Scene

_HERE = Path(__file__).parent


class Picture(anywidget.AnyWidget):
    """Shows SVG in the browser, and reports where the learner points."""

    _esm = (_HERE / "picture.js").read_text(encoding="utf-8")
    _css = (_HERE / "picture.css").read_text(encoding="utf-8")
    svg = traitlets.Unicode().tag(sync=True)
    hover = traitlets.Bool().tag(sync=True)


class Explorer(widgets.VBox):
    """Calls `draw` with the values of `controls`, by name, whenever one of them changes.

    Pointing at the scene only sets controls, so all of it can be done from the keyboard too.
    `adjust(name, old_value)` runs before the redraw, to set controls that depend on others.
    With `hover`, pointing needs no click until the first one.
    """

    def __init__(
        self,
        draw: Callable[..., Scene],
        controls: Mapping[str, widgets.Widget],
        adjust: Callable[[str, Any], None] = lambda name, old: None,
        hover: bool = False,
    ) -> None:
        self.draw, self.controls, self.adjust = draw, dict(controls), adjust
        self.picture = Picture(hover=hover)
        self._busy = False
        panel = widgets.Layout(flex_flow="row wrap", max_width=f"{WIDTH + 4}px")
        super().__init__([widgets.Box([*controls.values()], layout=panel), self.picture])
        self.scene = Scene(120, "An empty picture")
        self.redraw()
        for name, control in controls.items():
            control.observe(lambda change, name=name: self._changed(name, change.old), "value")
        self.picture.on_msg(self._pointed)

    @property
    def values(self) -> dict[str, Any]:
        """The value of each control."""
        return {name: control.value for name, control in self.controls.items()}

    def set(self, **values: Any) -> None:
        """Set several controls, in the order given, and redraw once."""
        before = self.values
        self._busy = True
        try:
            for name, value in values.items():
                old, self.controls[name].value = self.controls[name].value, value
                if self.controls[name].value != old:
                    self.adjust(name, old)
        finally:
            self._busy = False
        if self.values != before:
            self.redraw()

    def point(self, x: float, y: float) -> None:
        """Act as if the learner had pointed at (x, y) of the picture."""
        self.set(**self.scene.changes_at(x, y))

    def redraw(self) -> None:
        """Draw the picture. A fault in the learner's file is shown in its place."""
        try:
            self.scene = self.draw(**self.values)
        except FormatError as error:
            self.scene = Scene(self.scene.height, str(error))
            self.scene.paragraph(16, 28, WIDTH - 32, str(error), 14, fill=RED)
        self.picture.svg = self.scene.svg()

    def _changed(self, name: str, old: Any) -> None:
        if self._busy:
            return
        self._busy = True
        try:
            self.adjust(name, old)
        finally:
            self._busy = False
        self.redraw()

    def _pointed(self, _: Picture, place: dict[str, float], __: object) -> None:
        try:
            self.point(place["x"], place["y"])
        finally:
            self.picture.send({})  # ready for the next point

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """One output holds both the live widget and a still picture. A reader sees one of them."""
        still, metadata = self.scene._repr_mimebundle_()
        return super()._repr_mimebundle_(**options) | still, metadata
