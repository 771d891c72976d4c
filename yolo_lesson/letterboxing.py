"""Fitting a photo into the network's input without distorting it, and the way back."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .images import as_floats
from .sizes import Size, height_width

GREY = 0.5


def resize(image: Tensor, size: Size) -> Tensor:
    """Stretch a (C, H, W) image as Darknet does: bilinear, corners aligned, no antialiasing."""
    height, width = height_width(size)
    if image.dtype == torch.uint8 and image.shape[1] > 3 * height:
        # A new row blends just two old ones, so most rows of a large photo need not become floats.
        place = torch.linspace(0, image.shape[1] - 1, height, device=image.device)
        rows = image.movedim(0, 2)  # (H, W, C), as a photo lies in memory
        above, below = (rows.index_select(0, i.long()) for i in (place.floor(), place.ceil()))
        image = as_floats(above).lerp_(as_floats(below), place.frac()[:, None, None]).movedim(2, 0)
    image = as_floats(image)
    return F.interpolate(image[None], (height, width), mode="bilinear", align_corners=True)[0]


def fitted_size(photo_size: Size, input_size: Size) -> tuple[int, int]:
    """The largest (height, width) with the photo's proportions that fits in the input."""
    h, w = height_width(photo_size)
    input_h, input_w = height_width(input_size)
    if input_w * h < input_h * w:  # the width is the tighter fit
        return max(1, h * input_w // w), input_w
    return input_h, max(1, w * input_h // h)


def letterbox(image: Tensor, input_size: Size) -> Tensor:
    """Scale a (C, H, W) image to fit `input_size`, and centre it on grey."""
    dtype = image.dtype if image.is_floating_point() else torch.float32
    return paint(image, image.new_empty(len(image), *height_width(input_size), dtype=dtype))


def paint(image: Tensor, canvas: Tensor) -> Tensor:
    """Letterbox an image onto a (C, H, W) canvas, such as one image of a batch, and return it."""
    _, input_h, input_w = canvas.shape
    h, w = fitted_size(image.shape[1:], (input_h, input_w))
    top, left = (input_h - h) // 2, (input_w - w) // 2
    canvas.fill_(GREY)
    canvas[:, top : top + h, left : left + w] = resize(image, (h, w))
    return canvas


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
