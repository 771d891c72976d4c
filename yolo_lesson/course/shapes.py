"""Generated scenes of circles, squares and triangles: a data set that needs no download."""

import colorsys

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

NAMES = ["circle", "square", "triangle"]
SIDES = (0.14, 0.44)  # the smallest and largest shape, as fractions of the scene
FINE = 2  # shapes are drawn this many times too large and then reduced, for smooth edges

Corners = tuple[int, int, int, int]  # x1, y1, x2, y2 in pixels


def make_scenes(count: int, size: int = 128, seed: int = 0) -> tuple[Tensor, list[Tensor]]:
    """`count` scenes of one to four shapes. The same seed gives the same scenes.

    Returns (count, 3, size, size) images in 0..1, and an (N, 5) tensor for each: class, cx, cy,
    w, h in fractions of the image. Colour says nothing about the class.
    """
    random = np.random.default_rng(seed)
    images, truths = torch.empty(count, 3, size, size), []
    for index in range(count):
        picture, labels = _scene(random, size)
        images[index] = torch.from_numpy(np.array(picture)).permute(2, 0, 1) / 255
        truths.append(torch.tensor(labels))
    return images, truths


def _scene(random: np.random.Generator, size: int) -> tuple[Image.Image, list[list[float]]]:
    """Bright shapes on a dark, cloudy background, and their labels."""
    side = size * FINE
    clouds = Image.fromarray(random.integers(10, 100, (4, 4, 3), dtype=np.uint8))
    picture = clouds.resize((side, side), Image.Resampling.BILINEAR)
    pen, labels = ImageDraw.Draw(picture), []
    for x1, y1, x2, y2 in _places(random, side):
        kind = int(random.integers(len(NAMES)))
        rgb = colorsys.hsv_to_rgb(*random.uniform((0, 0.2, 0.75), (1, 0.8, 1)))
        colour = tuple(round(255 * part) for part in rgb)
        right, bottom = x2 - 1, y2 - 1  # Pillow paints the last pixel too
        if NAMES[kind] == "circle":
            pen.ellipse((x1, y1, right, bottom), colour)
        elif NAMES[kind] == "square":
            pen.rectangle((x1, y1, right, bottom), colour)
        else:
            pen.polygon([(x1, bottom), (right, bottom), ((x1 + right) / 2, y1)], colour)
        box = ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1)
        labels.append([kind, *(value / side for value in box)])
    return picture.reduce(FINE), labels


def _places(random: np.random.Generator, side: int) -> list[Corners]:
    """One to four boxes that lie inside the scene and do not touch. Each is nearly square."""
    wanted = random.integers(1, 5)
    places: list[Corners] = []
    for _ in range(40):
        length, stretch = side * random.uniform(*SIDES), random.uniform(0.92, 1.08)
        w, h = round(length * stretch), round(length / stretch)
        x, y = int(random.integers(side - w + 1)), int(random.integers(side - h + 1))
        if all(x > x2 or x + w < x1 or y > y2 or y + h < y1 for x1, y1, x2, y2 in places):
            places.append((x, y, x + w, y + h))
        if len(places) == wanted:
            break
    return places
