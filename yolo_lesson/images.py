"""Pictures as tensors: (3, H, W), float RGB in 0..1, upright."""

import io
import os
from typing import BinaryIO

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from .errors import FormatError
from .files import StrPath, refuse_impostor

Picture = StrPath | Image.Image | np.ndarray | Tensor

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", "GIF", "PPM")  # not EPS: that is a program


def open_photo(file: StrPath | BinaryIO, enough: int | None = None) -> Image.Image:
    """Decode an image file as upright 8-bit RGB.

    If sides of `enough` pixels will do, a large JPEG is decoded smaller, which is much faster.
    """
    name = getattr(file, "name", "the image") if isinstance(file, io.IOBase) else file
    if isinstance(file, str | os.PathLike):
        refuse_impostor(file)
    try:
        with Image.open(file, formats=FORMATS) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise ValueError(f"{photo.width} × {photo.height} is over {MAX_PIXELS:,} pixels")
            if enough:
                photo.draft(None, (enough, enough))
            return _upright_rgb(photo)
    except UnidentifiedImageError:
        cause = f"this is not a picture of a kind that we read: {', '.join(FORMATS)}."
        raise FormatError.at(name, cause) from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FormatError.at(name, f"cannot be read as a picture ({error}).") from error


def read_image(path: StrPath) -> Tensor:
    """Read an image file as (3, H, W) float RGB in 0..1, turned upright."""
    return _from_array(np.asarray(open_photo(path)))


def as_image(picture: Picture) -> Tensor:
    """Turn a path, a PIL image, an (H, W, 3) array or a (3, H, W) tensor into an image tensor."""
    if isinstance(picture, Image.Image):
        return _from_array(np.asarray(_upright_rgb(picture)))
    if isinstance(picture, np.ndarray):
        return _from_array(picture)
    if isinstance(picture, Tensor):
        return _float_rgb(picture.detach())
    return read_image(picture)


def to_pil(image: Tensor) -> Image.Image:
    """Turn a (3, H, W) image tensor into a PIL image."""
    pixels = (image.detach() * 255).round_().clamp_(0, 255).byte()
    return Image.fromarray(pixels.permute(1, 2, 0).cpu().numpy())


def _upright_rgb(photo: Image.Image) -> Image.Image:
    photo = ImageOps.exif_transpose(photo)
    if photo.mode == "F":
        raise ValueError("its pixels are floats of unknown range; save it with 8 or 16 bits")
    if photo.mode == "P":  # a palette may hold transparency, which only RGBA can take
        photo = photo.convert("RGBA")
    if photo.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    return photo if photo.mode == "RGB" else photo.convert("RGB")


def _from_array(pixels: np.ndarray) -> Tensor:
    return _float_rgb(torch.from_numpy(np.atleast_3d(pixels).copy()).movedim(-1, 0))


def _float_rgb(pixels: Tensor) -> Tensor:
    """Bring grey, RGB or RGBA pixels, channels first, to float RGB."""
    if pixels.ndim != 3 or len(pixels) not in (1, 3, 4) or pixels.numel() == 0:
        raise ValueError("A picture is an (H, W, 3) array or a (3, H, W) tensor, one at a time.")
    pixels = pixels[:3].expand(3, -1, -1)
    if pixels.dtype == torch.uint8:
        return pixels.float().div_(255)
    if not pixels.is_floating_point() or not -0.01 <= pixels.min() <= pixels.max() <= 1.01:
        raise ValueError("Pixels are uint8 in 0..255 or floats in 0..1. Divide by 255, perhaps?")
    return pixels.float()
