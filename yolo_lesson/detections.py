"""The result of detecting in one photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from PIL import Image
from torch import Tensor

from .draw import draw_boxes
from .images import as_floats
from .showing import Bundle, bundle


@dataclass(frozen=True, repr=False, eq=False)
class Detections:
    """What was found in one photo, best first. In a notebook it shows itself as a picture."""

    boxes: Tensor  # (N, 4): x1, y1, x2, y2 in the photo's pixels
    scores: Tensor  # (N,): objectness × class probability
    classes: Tensor  # (N,)
    names: Sequence[str]  # of all classes
    pixels: Tensor  # (3, H, W): the photo, as bytes or floats

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def image(self) -> Tensor:
        """The photo, as (3, H, W) floats in 0..1."""
        return as_floats(self.pixels)

    @property
    def captions(self) -> list[str]:
        """Each detection's name and score, such as `cat 0.93`."""
        pairs = zip(self.classes.tolist(), self.scores.tolist(), strict=True)
        return [f"{self.names[label]} {score:.2f}" for label, score in pairs]

    def draw(self) -> Image.Image:
        """The photo with its boxes."""
        return draw_boxes(self.pixels, self.boxes, self.classes, self.captions)

    def __repr__(self) -> str:
        shown = self.captions[:10] + ["..."] * (len(self) > 10)
        return f"Detections({', '.join(shown)})"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return bundle(self.draw(), "jpeg", alt=repr(self))
