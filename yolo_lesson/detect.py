"""From a photo to detections: letterbox, network, threshold, NMS, and back to the photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from . import boxes as geometry
from .darknet.network import Darknet
from .draw import draw_boxes, jpeg
from .errors import FormatError
from .head.decode import Grid, decode_slots
from .head.layout import BOX, CLASSES, OBJECTNESS, to_slots
from .head.settings import Head
from .images import Picture, as_image
from .labels import Names
from .letterboxing import letterbox, unletterbox_boxes
from .sizes import Size

MAX_CANDIDATES = 1_000_000  # boxes of one photo that go into NMS


@dataclass(frozen=True, repr=False, eq=False)
class Detections:
    """What was found in one photo, best first. In a notebook it shows itself as a picture."""

    boxes: Tensor  # (N, 4): x1, y1, x2, y2 in the photo's pixels
    scores: Tensor  # (N,): objectness × class probability
    classes: Tensor  # (N,)
    names: Sequence[str]  # of all classes
    image: Tensor  # (3, H, W)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def captions(self) -> list[str]:
        """Each detection's name and score, such as `cat 0.93`."""
        pairs = zip(self.classes.tolist(), self.scores.tolist(), strict=True)
        return [f"{self.names[label]} {score:.2f}" for label, score in pairs]

    def draw(self) -> Image.Image:
        """The photo with its boxes."""
        return draw_boxes(self.image, self.boxes, self.classes, self.captions)

    def __repr__(self) -> str:
        shown = self.captions[:10] + ["..."] * (len(self) > 10)
        return f"Detections({', '.join(shown)})"

    def _repr_jpeg_(self) -> bytes:
        return jpeg(self.draw())


class Detector:
    """A network and its class names. Call it on a photo."""

    def __init__(self, net: Darknet, names: Sequence[str] | None = None) -> None:
        counts = {head.classes for head in net.heads}
        if len(counts) != 1:
            raise net.blocks[0].error("a detector needs heads, all with the same `classes`.")
        (classes,) = counts
        if net.blocks[0].integer("channels", 3) != 3:
            raise net.blocks[0].error("a detector takes RGB photos: channels=3.", "channels")
        if names is not None and len(names) != classes:
            cause = f"{net.blocks[0].file} has classes={classes}, but the names are {len(names)}."
            raise FormatError.at(getattr(names, "file", Names.file), cause)
        self.net = net
        self.names = [f"class {i}" for i in range(classes)] if names is None else list(names)

    def __call__(self, photo: Picture, threshold: float = 0.25, nms: float = 0.45) -> Detections:
        """Detect in a path, a PIL image, an (H, W, 3) RGB array or a (3, H, W) tensor."""
        return self.batch([photo], threshold, nms)[0]

    def batch(
        self, photos: Sequence[Picture], threshold: float = 0.25, nms: float = 0.45
    ) -> list[Detections]:
        """Detect in several photos with one run of the network."""
        if not (0 <= threshold <= 1 and 0 <= nms <= 1):
            raise ValueError(f"threshold and nms lie between 0 and 1, not {threshold} and {nms}.")
        if len(photos) == 0:
            return []
        images = [as_image(photo) for photo in photos]
        maps = self.raw_maps(torch.stack([letterbox(x, self.net.input_size) for x in images]))
        return [
            self._finish([raw[i : i + 1] for raw in maps], image, threshold, nms)
            for i, image in enumerate(images)
        ]

    @torch.no_grad()
    def raw_maps(self, inputs: Tensor) -> list[Tensor]:
        """Run the network on (B, 3, H, W) inputs in eval mode, and leave it as it was."""
        training = [module for module in self.net.modules() if module.training]
        for module in training:
            module.training = False
        try:
            like = next(self.net.parameters(), inputs)
            return self.net(inputs.to(like, memory_format=torch.channels_last))
        finally:
            for module in training:
                module.training = True

    def _finish(
        self, maps: list[Tensor], image: Tensor, threshold: float, nms: float
    ) -> Detections:
        size = self.net.input_size
        found = [
            candidates(raw, head, size, threshold)
            for raw, head in zip(maps, self.net.heads, strict=True)
        ]
        boxes, scores, classes = (torch.cat(part).cpu() for part in zip(*found, strict=True))
        if len(scores) > MAX_CANDIDATES:
            raise ValueError(
                f"{len(scores):,} boxes score above {threshold}, and NMS takes at most "
                f"{MAX_CANDIDATES:,}. Raise the threshold."
            )
        keep = geometry.nms(boxes, scores, classes, nms)
        _, h, w = image.shape
        boxes = unletterbox_boxes(boxes[keep], (h, w), size)
        boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([w, h, w, h]))
        return Detections(boxes, scores[keep], classes[keep], self.names, image)


def candidates(raw: Tensor, head: Head, input_size: Size, threshold: float) -> tuple[Tensor, ...]:
    """Corner boxes, scores and classes above the threshold, in the raw map of one image."""
    raw = raw.float()
    slots, grid = to_slots(raw, head)[0], Grid.of(raw, head, input_size)
    # A score is never above its objectness, so most slots need no decoding at all.
    hopeful = (slots[..., OBJECTNESS].sigmoid() > threshold) | head.background
    row, col, anchor = hopeful.nonzero().unbind(1)
    rows = decode_slots(
        slots[row, col, anchor], grid.cells[row, col], grid.anchors[anchor], grid.stride, head
    )
    scores = rows[:, OBJECTNESS, None] * rows[:, CLASSES]  # (N, C)
    which, classes = (scores > threshold).nonzero().unbind(1)  # one box may carry several classes
    return geometry.to_corners(rows[which, BOX]), scores[which, classes], classes
