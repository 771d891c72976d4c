"""Training a detector that has been trained before: `train`, with settings that suit a CPU."""

from typing import Any

from .augment import Augment
from .darknet.network import Darknet
from .data import Dataset
from .detect import Detector
from .training import History, train

STEPS = 1200
MILD = Augment(scale=0.15, stretch=0.05, shift=0.08, colour=0.15)


def fine_tune(detector: Detector, data: Dataset, steps: int = STEPS, **options: Any) -> History:
    """Train a detector from `adapt` in place, for `steps` batches. `options` are `train`'s."""
    net = detector.net
    usual = dict(batch_size=4, learning_rate=8e-3, augment=MILD, freeze=early_layers(net))
    return train(net, data, steps=steps, **(usual | options))


def early_layers(net: Darknet) -> int:
    """How many layers come before the first map with a stride of 16, if there is one.

    They find edges and textures, which suit any photo, and their large maps cost the most time.
    """
    return next((s.index for s in net.steps if net.input_size[0] / s.shape.height > 12), 0)
