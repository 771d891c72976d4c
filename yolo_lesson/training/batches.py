"""The batches of a training run. Each depends only on the seed and on its own number."""

import math
from random import Random

import numpy as np
import torch
from torch import Tensor

from ..data.dataset import Dataset
from .augment import Augment

NO_MOSAICS = 0.1  # the last tenth of a run has no mosaics: real photos are not mosaics


class Batches(torch.utils.data.Dataset[tuple[Tensor, list[np.ndarray]]]):
    """Batch number `step`: (B, H, W, 3) bytes, and an (N, 5) array of labels for each image."""

    def __init__(
        self,
        data: Dataset,
        size: tuple[int, int],
        batch_size: int,
        epochs: int,
        augment: Augment,
        seed: int,
        steps: int | None = None,  # in place of `epochs`
    ) -> None:
        self.data, self.size, self.augment, self.seed = data, size, augment, seed
        self.batch_size = min(batch_size, len(data))
        self.per_epoch = math.ceil(len(data) / self.batch_size)
        self.steps = steps or epochs * self.per_epoch

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> tuple[Tensor, list[np.ndarray]]:
        epoch, batch = divmod(step, self.per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.data))
        start = batch * self.batch_size
        rng = Random(f"{self.seed} {step}")
        augment = self.augment
        if step >= (1 - augment.plain_end) * self.steps:
            augment = Augment(scale=0, stretch=0, shift=0, colour=0, flip=augment.flip)
        mosaic = augment.mosaic if step < (1 - NO_MOSAICS) * self.steps else 0
        images, labels = [], []
        for index in order.take(range(start, start + self.batch_size), mode="wrap"):
            others = rng.choices(range(len(self.data)), k=3) if rng.random() < mosaic else []
            samples = [self.data.sample(i, enough=2 * max(self.size)) for i in [index, *others]]
            canvas, truths = augment(samples, self.size, rng)
            images.append(np.asarray(canvas))
            labels.append(truths.numpy())
        return torch.from_numpy(np.stack(images)), labels
