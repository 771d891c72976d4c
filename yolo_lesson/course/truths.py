"""Labels, which count in fractions of their image, as boxes in its pixels."""

from torch import Tensor

from ..boxes import to_corners


def truth_boxes(labels: Tensor, size: tuple[int, int]) -> Tensor:
    """(N, 5) labels as (N, 4) centred boxes, on an image of this (height, width)."""
    return labels[:, 1:] * labels.new_tensor(size[::-1] * 2)


def truth_corners(labels: Tensor, size: tuple[int, int]) -> Tensor:
    """The same as (N, 4) corner boxes."""
    return to_corners(truth_boxes(labels, size))
