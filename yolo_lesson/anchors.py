"""Choosing anchors: k-means on box sizes, with IoU as the measure of closeness."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .boxes import shape_iou

MAX_STEPS = 300


def kmeans_steps(sizes: Tensor, k: int, seed: int = 0) -> Iterator[tuple[Tensor, Tensor]]:
    """Cluster (N, 2) sizes. Each step yields the (k, 2) anchors and each size's best anchor."""
    distinct = sizes.unique(dim=0)
    if not 1 <= k <= len(distinct):
        raise ValueError(f"Cannot fit {k} anchors to {len(distinct)} different box sizes.")
    anchors = distinct[
        torch.randperm(len(distinct), generator=torch.Generator().manual_seed(seed))[:k]
    ]
    for _ in range(MAX_STEPS):
        nearest = shape_iou(sizes[:, None], anchors).argmax(1)  # (N,)
        yield anchors, nearest
        members = nearest.bincount(minlength=k)[:, None]  # (k, 1)
        sums = torch.zeros_like(anchors).index_add(0, nearest, sizes)
        means = torch.where(members > 0, sums / members, anchors)
        if torch.allclose(means, anchors, rtol=1e-4):
            return
        anchors = means


def fit_anchors(sizes: Tensor, k: int = 9, seed: int = 0) -> Tensor:
    """Fit (k, 2) anchors to (N, 2) sizes (w, h), smallest first, in the sizes' unit."""
    for anchors, _ in kmeans_steps(sizes, k, seed):  # noqa: B007 (only the last step counts)
        pass
    return anchors[anchors.prod(1).argsort()]
