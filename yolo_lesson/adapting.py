"""From a trained detector to one for new classes: a new cfg, and the old weights where they fit."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from .darknet.cfg import cfg_text, parse_cfg_text
from .darknet.keys import FOLLOWED
from .darknet.layers import Convolutional
from .darknet.network import OBJECTNESS_PRIOR, Darknet
from .data.classes import numbers_in
from .data.dataset import Dataset
from .detect.detector import Detector
from .files import FormatError
from .head.anchors import fit_anchors
from .head.settings import Head
from .pixels.letterboxing import fitted_size
from .pixels.sizes import Size, height_width

SIDE, MAX_SIDE = 288, 640  # the input's longer side in pixels: small, so that a CPU can train on it
SMALL = 30  # pixels of the input. Objects that are smaller than this are learned slowly
CELLS = 8  # a box that is more cells across than this belongs to a coarser grid
BLANKS = {"scale": 1.0, "variance": 1.0}  # what a new filter starts with, where that is not 0
SAMPLE = 500  # photos that are opened to measure their boxes


def adapt(detector: Detector, data: Dataset, input_size: Size | None = None) -> Detector:
    """A new detector for the classes and box sizes of `data`, ready for `fine_tune`.

    Its input suits the photos and their objects, unless you give a size. `detector` stays as it is.
    """
    old = detector.net
    stride = round(max(old.strides))
    size = choose_input_size(data, stride) if input_size is None else height_width(input_size)
    cfg = derive_cfg(old, len(data.names), size, box_sizes(data, size))
    new = Detector(Darknet(parse_cfg_text(cfg, "the adapted cfg")).eval(), data.names)
    carry_weights(detector, new)
    return new


def choose_input_size(data: Dataset, stride: int = 32) -> tuple[int, int]:
    """An input that a typical photo fills, and on which at most a quarter of the objects are small.

    More pixels than the photos have would show nothing new, and grey margins are wasted work.
    """
    photos = [data.sample(i, MAX_SIDE)[0] for i in range(0, len(data), math.ceil(len(data) / 25))]
    lower_quarter = box_sizes(data, SIDE).prod(1).sqrt().quantile(0.25).item()
    own = statistics.median(max(photo.size) for photo in photos)
    side = max(SIDE, round(min(SIDE * SMALL / lower_quarter, own, MAX_SIDE) / stride) * stride)
    heights, widths = zip(*(fitted_size(photo.size[::-1], side) for photo in photos), strict=True)
    h, w = (math.ceil(statistics.median(sides) / stride) * stride for sides in (heights, widths))
    return h, w


def box_sizes(data: Dataset, input_size: Size) -> Tensor:
    """The (N, 2) sizes (w, h) of the labelled boxes, in the pixels of the letterboxed input."""
    labelled = [index for index, labels in enumerate(data.labels) if len(labels)]
    if not labelled:
        raise FormatError.at(data.folder, "the label files are empty: there is nothing to learn.")
    sizes = []
    for index in labelled[:: math.ceil(len(labelled) / SAMPLE)]:
        photo, labels = data.sample(index, SIDE)
        h, w = fitted_size(photo.size[::-1], input_size)
        sizes.append(labels[:, 3:] * torch.tensor([w, h]))
    return torch.cat(sizes)


def derive_cfg(net: Darknet, classes: int, input_size: tuple[int, int], sizes: Tensor) -> str:
    """The network's cfg with another input, other classes, and anchors fitted to (N, 2) sizes."""
    # The keys that we do not follow, such as `max_batches`, were chosen for the old data.
    blocks = [
        {key: value for key, value in b.items() if key in ["type", *FOLLOWED[b["type"]].split()]}
        for b in net.blocks
    ]
    first, *layers = blocks
    first.update(height=str(input_size[0]), width=str(input_size[1]), batch="1", subdivisions="1")
    strides = [net.strides[index] for index in net.head_layers]
    anchors = anchors_by_head(net.heads, strides, sizes).flatten().tolist()
    for index, head in zip(net.head_layers, net.heads, strict=True):
        if layers[index - 1]["type"] != "convolutional":
            raise net.steps[index].block.error("to get new classes, a head must follow a [conv].")
        layers[index - 1]["filters"] = str(replace(head, classes=classes).channels)
        layers[index]["classes"] = str(classes)
        if anchors:
            layers[index]["anchors"] = ",".join(f"{side:g}" for side in anchors)
    return cfg_text(blocks)


def anchors_by_head(heads: Sequence[Head], strides: Sequence[float], sizes: Tensor) -> Tensor:
    """The cfg's list of anchors, with each head's own fitted to the boxes that suit its grid.

    A box suits the finest grid on which it is at most `CELLS` cells across. One k-means over all
    boxes would hand small objects to the coarse grid, which places them badly. A head with fewer
    different boxes than anchors keeps its old anchors.
    """
    anchors = torch.tensor(heads[0].all_anchors)
    sides = sizes.prod(1).sqrt()
    for head, stride in zip(heads, strides, strict=True):
        low = max((CELLS * finer for finer in strides if finer < stride), default=0)
        high = CELLS * stride if stride < max(strides) else math.inf
        own = sizes[(low < sides) & (sides <= high)]
        if len(own.round().unique(dim=0)) >= len(head.mask) > 0:
            pixels = fit_anchors(own, len(head.mask)).round().clamp(min=1)
            anchors[list(head.mask)] = pixels / stride if head.kind == "region" else pixels
    return anchors


@torch.no_grad()
def carry_weights(old: Detector, new: Detector) -> None:
    """Copy every convolution. In those before a head, only the new classes start afresh."""
    for index, (source, target) in enumerate(zip(old.net.layers, new.net.layers, strict=True)):
        if not (isinstance(source, Convolutional) and isinstance(target, Convolutional)):
            continue
        for name, tensor in source.stored().items():
            if index + 1 in old.net.head_layers:
                head, blank = old.net.steps[index + 1].settings["head"], BLANKS.get(name, 0.0)
                if name == "bias":  # with no objectness to say "nothing here", the classes must
                    blank = -math.log(len(new.names)) + (0 if head.mask else OBJECTNESS_PRIOR)
                tensor = _change_classes(tensor, head, numbers_in(old.names, new.names), blank)
            target.stored()[name].copy_(tensor)


def _change_classes(filters: Tensor, head: Head, numbers: Sequence[int], blank: float) -> Tensor:
    """A head's filters for other classes, given the old number of each, or -1 for a new one."""
    slots = filters.unflatten(0, (max(len(head.mask), 1), -1))  # (A, entries, ...)
    kept, known = slots[:, : -head.classes], slots[:, -head.classes :].unbind(1)
    classes = [known[n] if n >= 0 else torch.full_like(known[0], blank) for n in numbers]
    return torch.cat([kept, torch.stack(classes, dim=1)], dim=1).flatten(0, 1)
