"""Train the bundled model on PASCAL VOC2007, starting from an ImageNet MobileNetV2.

DATA is a folder of YOLO labels with `train` and `val` splits; `convert_voc.py` makes one from
the official download. Run the same command again to go on after an interruption.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

import yolo_lesson as yl
from yolo_lesson.darknet.layers import Convolutional
from yolo_lesson.models import BUNDLED

BACKBONE = "timm/mobilenetv2_100.ra_in1k"
BACKBONE_CONVOLUTIONS = 50  # all but the last two of MobileNetV2
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FADE = 0.4  # the share of the run over which relu6 turns into relu
AUGMENT = yl.Augment(scale=0.6, stretch=0.25, shift=0.15, colour=0.5, mosaic=0.7)


def backbone_names() -> list[tuple[str, str]]:
    """timm's names for each convolution and its batch norm, in the order of our cfg."""
    names = [("conv_stem", "bn1")]
    for stage, count in enumerate([1, 2, 3, 4, 3, 3, 1]):
        parts = ["conv_pw", "conv_dw", "conv_pwl"] if stage else ["conv_dw", "conv_pw"]
        for block in (f"blocks.{stage}.{i}" for i in range(count)):
            names += [(f"{block}.{part}", f"{block}.bn{n}") for n, part in enumerate(parts, 1)]
    return names[:BACKBONE_CONVOLUTIONS]


@torch.no_grad()
def load_backbone(net: yl.Darknet, file: str | Path) -> None:
    """Copy MobileNetV2 into the first layers, and teach layer 0 to take pixels in 0..1."""
    source = load_file(file)
    layers = [layer.stored() for layer in net.layers if isinstance(layer, Convolutional)]
    theirs = dict(bias="bias", scale="weight", mean="running_mean", variance="running_var")
    for layer, (conv, norm) in zip(layers, backbone_names(), strict=False):
        layer["kernels"].copy_(source[f"{conv}.weight"])
        for ours, name in theirs.items():
            layer[ours].copy_(source[f"{norm}.{name}"])
    # conv((x - mean) / std) = conv'(x) - a constant, which batch norm's mean can absorb.
    mean, std = (torch.tensor(values).view(1, 3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_STD))
    layers[0]["kernels"] /= std
    layers[0]["mean"] += (layers[0]["kernels"] * mean).sum((1, 2, 3))


class FadingReLU6(nn.Module):
    """Starts as relu6, which MobileNetV2 was trained with, and ends as Darknet's relu.

    Swapping the two at once would spoil much of what the backbone has learned.
    """

    def __init__(self, progress: Callable[[], float]) -> None:
        super().__init__()
        self.progress = progress

    def forward(self, x: Tensor) -> Tensor:
        share = self.progress()
        return x.relu() if share >= 1 else x.clamp(0, 6).lerp(x.relu(), share)


def fade_from_relu6(net: yl.Darknet, images: float) -> None:
    """Let every relu of the network grow out of relu6 over the first `images` of training."""
    for layer in net.layers:
        if isinstance(layer, Convolutional) and isinstance(layer.activation, nn.ReLU):
            layer.activation = FadingReLU6(lambda: (net.seen / images) ** 2)


@torch.no_grad()
def raise_small_variances(net: yl.Darknet) -> None:
    """Rescale kernels so that no batch norm's variance is below 1. The function stays the same.

    Darknet divides by sqrt(var) + 1e-6, OpenCV by sqrt(var + 1e-6), and we by sqrt(var + 1e-5).
    The three agree only where the variance is far from 0.
    """
    for layer in net.layers:
        if isinstance(layer, Convolutional) and isinstance(layer.norm, nn.BatchNorm2d):
            tensors, eps = layer.stored(), layer.norm.eps
            factor = (tensors["variance"] + eps).rsqrt().clamp(min=1)
            tensors["kernels"] *= factor.view(-1, 1, 1, 1)
            tensors["mean"] *= factor
            tensors["variance"].add_(eps).mul_(factor**2).sub_(eps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs"), help="folder for the weights")
    parser.add_argument("--backbone", type=Path, help=f"a local model.safetensors of {BACKBONE}")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--workers", type=int, default=min(15, (os.cpu_count() or 2) - 1))
    args = parser.parse_args()
    if args.backbone is None:
        from huggingface_hub import hf_hub_download

        args.backbone = hf_hub_download(BACKBONE, "model.safetensors")

    names = yl.read_names(yl.CFG / f"{BUNDLED}.names")
    training, validation = (yl.Dataset(args.data, split, names) for split in ("train", "val"))
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    net = yl.Darknet(yl.CFG / f"{BUNDLED}.cfg")
    load_backbone(net, args.backbone)
    fade_from_relu6(net, images=FADE * args.epochs * len(training))
    history = yl.train(
        net,
        training,
        args.epochs,
        batch_size=args.batch_size,
        learning_rate=args.learning_rate,
        augment=AUGMENT,
        checkpoint=args.out / "checkpoint.weights",
        resume=True,
        workers=args.workers,
    )
    if history.interrupted:
        raise SystemExit("Interrupted. The same command goes on from here.")
    raise_small_variances(net)
    net.save_weights(args.out / f"{BUNDLED}.weights")
    print(yl.evaluate(yl.Detector(net, names), validation))


if __name__ == "__main__":
    main()
