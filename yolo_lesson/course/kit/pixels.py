"""Tensors as pictures that a `Scene` can hold."""

import base64
import io

import matplotlib
import numpy as np
from PIL import Image
from torch import Tensor

from ...images import to_pil


def embed(image: Tensor) -> str:
    """A (3, H, W) image, for `Scene.image`. Keep the result: a redraw then costs nothing."""
    is_photo = max(image.shape[1:]) > 128  # a smaller image is there to show its pixels
    return _data_address(to_pil(image), "jpeg" if is_photo else "png")


def embed_map(values: Tensor, low: float = 0, high: float = 1, colours: str = "viridis") -> str:
    """(H, W) values as a map of one pixel each, in one of matplotlib's colour maps."""
    shares = (values.detach().float().cpu().numpy() - low) / ((high - low) or 1)
    rgba = matplotlib.colormaps[colours](shares, bytes=True)
    return _data_address(Image.fromarray(np.asarray(rgba)), "png")


def _data_address(picture: Image.Image, kind: str) -> str:
    picture.save(file := io.BytesIO(), kind, quality=88, compress_level=1)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
