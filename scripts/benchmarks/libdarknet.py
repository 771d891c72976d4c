"""A peer: one `[yolo]` layer of Debian's libdarknet, in training mode.

Loading the library makes the whole process round tiny floats to 0.
"""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

import yolo_lesson as yl

LIBRARY = Path("/usr/lib/darknet/libdarknet.so")
MAX_TRUTHS = 90


class Network(ctypes.Structure):
    """Darknet's `network`, as far as we need it."""

    _fields_ = [
        ("settings", ctypes.c_byte * 216),
        *((name, ctypes.c_void_p) for name in ("input", "truth", "delta", "workspace")),
        ("train", ctypes.c_int),
    ]


class YoloLayer:
    """Call it for one pass forward and back. `delta` is then minus the gradient of `raw`."""

    def __init__(
        self, raw: Tensor, truths: Sequence[Tensor], head: yl.Head, side: int, folder: Path
    ) -> None:
        B, channels, H, W = raw.shape
        # The layer is the whole network, so the input's size is the grid's: anchors count in cells.
        anchors = ",".join(str(size * W / side) for pair in head.all_anchors for size in pair)
        (cfg := folder / "yolo.cfg").write_text(
            f"[net]\nbatch={B}\nchannels={channels}\nheight={H}\nwidth={W}\n"
            f"[yolo]\nmask={','.join(map(str, head.mask))}\nanchors={anchors}\n"
            f"num={len(head.all_anchors)}\nclasses={head.classes}\n"
            f"ignore_thresh={head.ignore_thresh}\n"
        )
        self.library = ctypes.CDLL(str(LIBRARY))
        self.library.parse_network_cfg.restype = ctypes.POINTER(Network)
        self.network = self.library.parse_network_cfg(bytes(cfg))
        self.input, self.delta = raw.detach().contiguous(), torch.zeros(raw.shape)
        self.truth = torch.zeros(B, MAX_TRUTHS, 5)
        for table, labels in zip(self.truth, truths, strict=True):
            table[: len(labels)] = labels.roll(-1, dims=1)  # Darknet has the class last
        self.network.contents.train = 1
        for name in ("input", "truth", "delta"):
            setattr(self.network.contents, name, getattr(self, name).data_ptr())

    def __call__(self) -> None:
        self.delta.zero_()
        self.library.forward_network(self.network)
        self.library.backward_network(self.network)
