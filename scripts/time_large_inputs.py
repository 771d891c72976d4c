"""Time the package on large inputs that are still within its limits."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image

import yolo_lesson as yl


def timed(what: str, work: Callable[[], object]) -> None:
    start = time.perf_counter()
    work()
    print(f"{what:52} {time.perf_counter() - start:6.2f} s", flush=True)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    detector, cows = yl.load(), yl.IMAGES / "cows.jpg"
    detector(cows)
    timed("Detect in a photo of 640 x 480", lambda: detector(cows))
    Image.open(cows).resize((8000, 6000)).save(large := folder / "large.jpg")
    timed("Detect in a photo of 48 megapixels", lambda: detector(large))

    untrained = yl.Detector(yl.Darknet(detector.net.blocks))
    timed("Threshold 0, untrained: 212,940 candidates", lambda: untrained(cows, threshold=0))

    centres, sizes = torch.rand(1000, 2), torch.rand(1000, 2) / 5 + 0.01
    labels = torch.cat([torch.zeros(1000, 1), centres, sizes], dim=1)
    maps = detector.raw_maps(torch.rand(1, 3, 416, 416))
    pairs = list(zip(maps, detector.net.heads, strict=True))
    timed(
        "Loss of three heads, 1,000 labels in one image",
        lambda: [yl.head_loss(raw, [labels], head, 416) for raw, head in pairs],
    )

    (many := folder / "many").mkdir()
    for i in range(50_000):
        if i % 1000 == 0:  # file systems limit the links to one file
            Image.new("RGB", (8, 8)).save(photo := folder / f"{i}.png")
        os.link(photo, many / f"{i}.png")
        (many / f"{i}.txt").write_text("0 0.5 0.5 0.2 0.2\n" * 3)
    timed("Open a data set of 50,000 photos", lambda: yl.Dataset(many))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
