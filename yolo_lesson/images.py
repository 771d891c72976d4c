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
STRIP = 64  # rows of pixels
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
            ImageOps.exif_transpose(photo, in_place=True)
            return _plain_rgb(photo)
    except UnidentifiedImageError:
        cause = f"this is not a picture of a kind that we read: {', '.join(FORMATS)}."
        raise FormatError.at(name, cause) from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FormatError.at(name, f"cannot be read as a picture ({error}).") from error


def read_image(path: StrPath) -> Tensor:
    """Read an image file as (3, H, W) float RGB in 0..1, turned upright."""
    return as_image(path)


def as_image(picture: Picture) -> Tensor:
    """Turn a path, a PIL image, an (H, W, 3) array or a (3, H, W) tensor into an image tensor."""
    return as_floats(as_pixels(picture))


def as_pixels(picture: Picture) -> Tensor:
    """Like `as_image`, but bytes stay bytes: as floats, a large photo takes long to write out."""
    if isinstance(picture, Tensor):
        return _rgb(picture.detach().clone())
    if isinstance(picture, np.ndarray):
        array = np.atleast_3d(picture).copy()
    elif isinstance(picture, Image.Image):
        array = _to_array(_plain_rgb(ImageOps.exif_transpose(picture)))
    else:
        array = _to_array(open_photo(picture))
    return _rgb(torch.from_numpy(array).movedim(-1, 0))


def as_floats(pixels: Tensor) -> Tensor:
    """Turn bytes in 0..255 into floats in 0..1. Floats stay as they are."""
    return pixels.float().div_(255) if pixels.dtype == torch.uint8 else pixels


def to_pil(image: Tensor) -> Image.Image:
    """Turn a (3, H, W) tensor of floats or bytes into a PIL image."""
    if image.is_floating_point():
        image = (image.detach() * 255).round_().clamp_(0, 255).byte()
    return Image.fromarray(image.permute(1, 2, 0).cpu().numpy())


def _plain_rgb(photo: Image.Image) -> Image.Image:
    if photo.mode == "F":
        raise ValueError("its pixels are floats of unknown range; save it with 8 or 16 bits")
    if photo.mode == "P":  # a palette may hold transparency, which only RGBA can take
        photo = photo.convert("RGBA")
    if photo.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    return photo if photo.mode == "RGB" else photo.convert("RGB")


def _to_array(photo: Image.Image) -> np.ndarray:
    """`np.array(photo)` copies all the pixels three times. Strips do it within the cache."""
    array = np.empty((photo.height, photo.width, 3), np.uint8)
    for top in range(0, photo.height, STRIP):
        bottom = min(top + STRIP, photo.height)
        array[top:bottom] = np.asarray(photo.crop((0, top, photo.width, bottom)))
    return array


def _rgb(pixels: Tensor) -> Tensor:
    """Bring grey, RGB or RGBA pixels, channels first, to RGB."""
    if pixels.ndim != 3 or len(pixels) not in (1, 3, 4) or pixels.numel() == 0:
        raise ValueError("A picture is an (H, W, 3) array or a (3, H, W) tensor, one at a time.")
    pixels = pixels[:3].expand(3, -1, -1)
    if pixels.dtype == torch.uint8:
        return pixels
    if not pixels.is_floating_point() or not -0.01 <= pixels.min() <= pixels.max() <= 1.01:
        raise ValueError("Pixels are uint8 in 0..255 or floats in 0..1. Divide by 255, perhaps?")
    return pixels.float()
