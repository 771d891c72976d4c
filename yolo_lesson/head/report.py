"""What Darknet shows of a training pass: `delta` and the log line. Training needs neither."""

import math

import numpy as np
import torch
from torch import Tensor

from .decode import activate
from .layout import BOX, CLASSES, OBJECTNESS, from_slots, to_slots
from .settings import Head
from .targets import Targets


def delta(raw: Tensor, head: Head, targets: Targets) -> Tensor:
    """weight × (target − output) for every entry of `raw`; 0 where there is no target."""
    output = activate(to_slots(raw, head), head)  # (B, H, W, A, 5+C)
    boxes, objects = (*targets.box_slots, BOX), (*targets.object_slots, CLASSES)
    delta = torch.zeros_like(output)
    delta[boxes] = targets.box_weight[:, None] * (targets.box - output[boxes])
    delta[..., OBJECTNESS] = targets.objectness_weight * (
        targets.objectness - output[..., OBJECTNESS]
    )
    delta[objects] = head.class_scale * (targets.classes - output[objects])
    return from_slots(delta)


def log_line(raw: Tensor, head: Head, targets: Targets, layer: int = 0) -> str:
    """Darknet's averages over the truths that this head answers for, in its own format."""
    output = activate(to_slots(raw, head), head)
    claimed, iou = output[targets.claim_slots], targets.claim_iou  # (K, 5+C), (K,)
    true_class = claimed[:, CLASSES].gather(1, targets.claim_classes[:, None])[:, 0]
    if head.kind == "region" and not head.softmax and head.class_scale:
        true_class = true_class * _is_first_claim(targets).to(true_class)  # a quirk of the C code
    shared = (
        f"Avg IOU: {_mean(iou)}, Class: {_mean(true_class)}, "
        f"Obj: {_mean(claimed[:, OBJECTNESS])}, No Obj: {_mean(output[..., OBJECTNESS])}"
    )
    if head.kind == "region":
        return f"Region {shared}, Avg Recall: {_mean(iou > 0.5)},  count: {len(iou)}"
    recall = f".5R: {_mean(iou > 0.5)}, .75R: {_mean(iou > 0.75)}"
    return f"Region {layer} {shared}, {recall},  count: {len(iou)}"


def _is_first_claim(targets: Targets) -> Tensor:
    slots = torch.stack(targets.claim_slots, dim=1).cpu().numpy()  # (K, 4)
    _, first = np.unique(slots, axis=0, return_index=True)
    return torch.from_numpy(np.isin(np.arange(len(slots)), first))


def _mean(values: Tensor) -> str:
    mean = values.float().mean().item()
    return "-nan" if math.isnan(mean) else f"{mean:f}"  # as C prints 0 / 0
