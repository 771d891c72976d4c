"""Lesson 11: which slots answer for a truth, which are ignored, and which are background."""

import torch
from torch import Tensor

from ...head.targets import Targets
from ..kit import Look, Scene, palette

RESPONSIBLE, BACKGROUND, IGNORED = 1, 0, -1


def roles_of(targets: Targets) -> Tensor:
    """The role of each slot of the first image, (H, W, A), read from a `[yolo]` head's targets."""
    roles = torch.where(targets.objectness_weight == 0, IGNORED, BACKGROUND)
    roles[targets.object_slots] = RESPONSIBLE
    return roles[0]


def count_roles(roles: Tensor) -> tuple[int, int, int]:
    """How many slots are responsible, ignored and background."""
    ignored, background, responsible = (roles.flatten() + 1).bincount(minlength=3).tolist()
    return responsible, ignored, background


def owner_of(look: Look, number: int) -> tuple[int, int]:
    """The head whose mask holds this anchor, and the anchor's place `a` in that mask."""
    return next((i, h.mask.index(number)) for i, h in enumerate(look.heads) if number in h.mask)


def draw_slots(frame: Scene, boxes: Tensor, roles: Tensor) -> None:
    """The (H, W, A, 4) predicted boxes of the ignored slots, thin, and the responsible, thick."""
    for role, width in ((IGNORED, 1), (RESPONSIBLE, 3)):
        chosen = roles == role
        places = chosen.nonzero()[:, 2].tolist()
        for (cx, cy, w, h), a in zip(boxes[chosen].tolist(), places, strict=True):
            frame.rect(cx - w / 2, cy - h / 2, w, h, stroke=palette.anchor(a), width=width)
