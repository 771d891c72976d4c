"""Fitting a photo into the network's input without distorting it, and the way back."""

import math
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from .reading import as_floats
from .sizes import Size, height_width

GREY = 0.5
LARGE = 3_000_000  # values. A larger photo is resized as bytes, which is far faster


def resize(image: Tensor, size: Size) -> Tensor:
    """Stretch (C, H, W) floats or bytes. Where they shrink, every pixel counts: antialiasing.

    This is Pillow's bilinear filter, which training sees its photos through.
    """
    h, w = height_width(size)
    if image.dtype == torch.uint8 or image.stride(0) != 1:
        return F.interpolate(image[None], (h, w), mode="bilinear", antialias=True)[0]
    # With floats that lie pixel by pixel, as a photo's do, it takes twice as long as this.
    image = _mix_lines(image.permute(1, 2, 0), h)  # (h, W, C)
    image = _mix_lines(image.permute(1, 2, 0), w)  # (w, C, h)
    return image.permute(1, 2, 0)


def _mix_lines(lines: Tensor, count: int) -> Tensor:
    """Resize the first axis. Each new line is a weighted sum of old ones: an "embedding bag"."""
    near, weights = (torch.from_numpy(x).to(lines.device) for x in _tents(len(lines), count))
    table = lines.flatten(1).contiguous()
    mixed = F.embedding_bag(near, table, per_sample_weights=weights.to(table), mode="sum")
    return mixed.unflatten(1, lines.shape[1:])


@lru_cache
def _tents(old: int, new: int) -> tuple[np.ndarray, np.ndarray]:
    """The (new, K) old lines near each new line's centre, and weights that fall with distance."""
    reach = max(old / new, 1)
    centres = (np.arange(new, dtype=np.float32)[:, None] + 0.5) * np.float32(old / new)
    near = np.floor(centres - reach + 0.5).astype(np.int64) + np.arange(math.ceil(2 * reach))
    weights = (1 - abs(near + 0.5 - centres) / reach).clip(0) * ((near >= 0) & (near < old))
    return near.clip(0, old - 1), weights / weights.sum(1, keepdims=True)


def fitted_size(photo_size: Size, input_size: Size) -> tuple[int, int]:
    """The largest (height, width) with the photo's proportions that fits in the input."""
    h, w = height_width(photo_size)
    input_h, input_w = height_width(input_size)
    if input_w * h < input_h * w:  # the width is the tighter fit
        return max(1, h * input_w // w), input_w
    return input_h, max(1, w * input_h // h)


def thumbnail(picture: Image.Image, space: Size) -> Image.Image:
    """A copy to show, shrunk to fit `space`. Pillow's own leaves nothing of a very thin picture."""
    h, w = fitted_size((picture.height, picture.width), space)
    return picture.resize((min(w, picture.width), min(h, picture.height)), reducing_gap=2)


def letterbox(image: Tensor, input_size: Size) -> Tensor:
    """Scale a (C, H, W) image to fit `input_size`, and centre it on grey."""
    if not isinstance(image, Tensor) or image.ndim != 3 or len(image) > 4:
        raise ValueError(
            "letterbox takes one (3, H, W) tensor, with the colours first, as `yl.read_image` "
            "gives. For an (H, W, 3) array or tensor, use `torch.as_tensor(x).permute(2, 0, 1)`."
        )
    if not (image.dtype == torch.uint8 and image.is_cpu and image.numel() > LARGE):
        image = as_floats(image).to(torch.promote_types(image.dtype, torch.float32))
    input_h, input_w = height_width(input_size)
    h, w = fitted_size(image.shape[1:], input_size)
    top, left = (input_h - h) // 2, (input_w - w) // 2
    margins = (left, input_w - w - left, top, input_h - h - top)
    return F.pad(as_floats(resize(image, (h, w))), margins, value=GREY).contiguous()


def letterbox_boxes(boxes: Tensor, photo_size: Size, input_size: Size) -> Tensor:
    """Move (..., 4) corner boxes from the photo's pixels to the input's."""
    scale, margin = _scale_and_margin(boxes, photo_size, input_size)
    return boxes * scale + margin


def unletterbox_boxes(boxes: Tensor, photo_size: Size, input_size: Size) -> Tensor:
    """Move (..., 4) corner boxes from the input's pixels back to the photo's. It does not clip."""
    scale, margin = _scale_and_margin(boxes, photo_size, input_size)
    return (boxes - margin) / scale


def _scale_and_margin(boxes: Tensor, photo_size: Size, input_size: Size) -> tuple[Tensor, Tensor]:
    """One factor and one shift for each of x1, y1, x2, y2."""
    photo_h, photo_w = height_width(photo_size)
    input_h, input_w = height_width(input_size)
    h, w = fitted_size(photo_size, input_size)
    like = boxes if boxes.is_floating_point() else boxes.float()
    scale = like.new_tensor([w / photo_w, h / photo_h] * 2)
    # Darknet rounds the margin down when it pastes the photo, but not here. We follow it.
    margin = like.new_tensor([(input_w - w) / 2, (input_h - h) / 2] * 2)
    return scale, margin
