"""Training a detector that has been trained before: `train`, with settings that suit a CPU."""

import math
from random import Random
from typing import Any

import torch
from torch import nn

from .darknet.network import Darknet
from .data.dataset import Dataset
from .detect.detector import Detector
from .pixels.letterboxing import letterbox
from .training.augment import Augment
from .training.loop import History, train

BATCH, EPOCHS = 4, 6
LEAST_STEPS, STEPS = 500, 1000  # by default, a run has the photos of so many full batches,
WORK = 500_000_000  # unless their pixels would be more: 4 to 5 minutes on two cores
LARGE_INPUT = 100_000  # pixels
RATE_PER_OBJECT, LEAST_RATE, MOST_RATE = 2e-4, 1e-3, 8e-3
MILD = Augment(scale=0.15, stretch=0.05, shift=0.08, colour=0.15, plain_end=0.3)
SETTLING_PHOTOS = 96


def fine_tune(
    detector: Detector, data: Dataset, steps: int | None = None, **options: Any
) -> History:
    """Train a detector from `adapt` in place, for `steps` batches. `options` are `train`'s."""
    if steps is not None and "epochs" in options:
        raise ValueError("Give steps or epochs, not both.")
    if steps is None and "epochs" not in options:
        steps = choose_steps(detector, data)
    net, batch_size = detector.net, options.get("batch_size", choose_batch(detector))
    rate = choose_rate(data, batch_size)
    usual: dict[str, Any] = dict(
        batch_size=batch_size, learning_rate=rate, augment=MILD, freeze=early_layers(net)
    )
    options = usual | options
    history = train(net, data, steps=steps, **options)
    try:
        if not history.interrupted:
            settle_norms(net, data, options["freeze"])
            if options.get("checkpoint") is not None:
                net.save_weights(options["checkpoint"])
    except KeyboardInterrupt:
        history.interrupted = True
    return history


def choose_batch(detector: Detector) -> int:
    """A large input allows few steps, and half the batch gives twice as many for the same work.

    On a small input, the fixed cost of each step would eat the gain.
    """
    return BATCH // 2 if math.prod(detector.input_size) > LARGE_INPUT else BATCH


def choose_rate(data: Dataset, batch_size: int) -> float:
    """A learning rate that grows with the objects in a batch.

    Few objects give a noisy gradient. Long steps along it would wipe out what the network knows.
    """
    objects = batch_size * sum(map(len, data.labels)) / len(data)
    return min(max(RATE_PER_OBJECT * objects, LEAST_RATE), MOST_RATE)


def choose_steps(detector: Detector, data: Dataset) -> int:
    """Enough batches to see each photo several times, as far as a few minutes of work allow."""
    wanted = min(max(EPOCHS * len(data), BATCH * LEAST_STEPS), BATCH * STEPS)  # photos
    affordable = max(WORK // math.prod(detector.input_size), BATCH * LEAST_STEPS // 2)
    return min(wanted, affordable) // choose_batch(detector)


def early_layers(net: Darknet) -> int:
    """How many layers come before the first map with a stride of 8, if there is one.

    They find edges and textures, which suit any photo, and their large maps cost the most time.
    """
    return next((index for index, stride in enumerate(net.strides) if stride > 6), 0)


@torch.no_grad()
def settle_norms(net: Darknet, data: Dataset, freeze: int) -> None:
    """Measure batch norm's means and variances again, on photos as a detector gets them.

    Training leaves those of its last few batches, which were small and augmented.
    """
    norms = [m for m in net.layers[freeze:].modules() if isinstance(m, nn.BatchNorm2d)]
    momenta = [norm.momentum for norm in norms]
    chosen = Random(0).sample(range(len(data)), min(len(data), SETTLING_PHOTOS))
    batches = max(1, len(chosen) // 8)
    try:
        for i in range(batches):
            for norm in norms:
                norm.train().momentum = 1 / (i + 1)  # so that every batch counts alike
            images = [letterbox(data[j][0], net.input_size) for j in chosen[i::batches]]
            net(torch.stack(images).to(next(net.parameters()), memory_format=torch.channels_last))
    finally:
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.eval().momentum = momentum
