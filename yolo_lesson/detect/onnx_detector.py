"""A detector that runs an ONNX export, ours or another program's, in onnxruntime."""

import ast
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from ..boxes import NMS_IOU, THRESHOLD
from ..darknet.plan import MAX_SIDE
from ..data.classes import in_order, numbered
from ..data.labels import MAX_BYTES
from ..files import FormatError, StrPath, as_path, refuse_impostor
from ..pixels.reading import Picture, to_grey
from ..pixels.sizes import height_width
from .detections import Detections
from .detector import Detector
from .onnx_layouts import as_rows, count_classes, fitting_layouts

USUAL_SIZE = 640  # for an export that takes any size, and names none
DTYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class OnnxDetector(Detector):
    """It detects as any `Detector` does. It has no torch network, so it cannot be trained."""

    def __init__(self, path: StrPath) -> None:
        refuse_impostor(path := as_path(path))
        self.path, self.session = path, _open(path)
        self._torch_threads = ThreadpoolController().select(user_api="openmp")
        self.metadata: dict[str, str] = self.session.get_modelmeta().custom_metadata_map
        if (task := self.metadata.get("task", "detect")) != "detect":
            raise FormatError.at(path, f"its task is {task[:40]!r}, and we read only 'detect'.")
        self._read_input()
        names = in_order(self._literal("names", []), path)

        output = self._run(torch.full((1, 3, *self._size), 0.5))
        classes = len(names) if names else None
        layouts = fitting_layouts(output, classes, self._size) if output.ndim == 3 else []
        if self.metadata.get("end2end") == "True" and output.ndim == 3 and output.shape[2] == 6:
            layouts = ["best"]
        if len(layouts) != 1:
            raise FormatError.at(
                path,
                f"its output has the shape {tuple(output.shape)}, for an input of {self._size}, "
                f"and it names {classes or 'no'} classes. That fits "
                f"{'more than one' if layouts else 'none'} of the layouts of a detector: "
                "(1, N, 5+C), (1, 4+C, N) and (1, 300, 6).",
            )
        self.layout, self.needs_nms = layouts[0], layouts != ["best"]
        self.names = names or numbered(count_classes(output, self.layout))

    def __getattr__(self, name: str) -> NoReturn:
        hint = ": it can only detect. For more, load the files of `yl.save`" * (name == "net")
        raise AttributeError(f"An ONNX detector has no `{name}`{hint}.")

    @property
    def input_size(self) -> tuple[int, int]:
        """The (height, width) that photos are letterboxed to."""
        return self._size

    def batch(
        self,
        photos: Iterable[Picture] | StrPath,
        threshold: float = THRESHOLD,
        nms: float = NMS_IOU,
    ) -> list[Detections]:
        """Detect in several photos, or in all of a folder's."""
        # Once woken, torch's other threads would spin on the cores that onnxruntime needs next.
        with self._torch_threads.limit(limits=1):
            return super().batch(photos, threshold, nms)

    def rows(self, inputs: Tensor) -> Tensor:
        """The (B, N, 5+C) rows of (B, 3, H, W) inputs."""
        output = torch.cat([self._run(image) for image in inputs.split(1)])
        return as_rows(output, self.layout, len(self.names))

    def _at_once(self) -> int:
        return 1

    def _run(self, image: Tensor) -> Tensor:
        """The first output for one (1, 3, H, W) image, whatever batch the export is fixed to."""
        image = (to_grey(image) if self._channels == 1 else image).detach().cpu()
        batch = np.ascontiguousarray(image.expand(self._batch, -1, -1, -1).numpy(), self._dtype)
        try:
            (output,) = self.session.run([self._output], {self._input: batch})
        except Exception as error:  # onnxruntime's errors share no narrower class
            raise FormatError.at(self.path, f"it does not run: {error}") from error
        return torch.from_numpy(np.atleast_1d(output)[:1].astype(np.float32, copy=False))

    def _read_input(self) -> None:
        inputs, outputs = self.session.get_inputs(), self.session.get_outputs()
        found = ", ".join(f"{each.name} {each.shape} {each.type}" for each in inputs)
        shape = [n if type(n) is int and n > 0 else None for each in inputs for n in each.shape]
        if len(inputs) != 1 or len(shape) != 4 or shape[1] not in (1, 3, None):
            raise FormatError.at(self.path, f"it takes {found}, and not one (B, 3, H, W) image.")
        if inputs[0].type not in DTYPES:
            raise FormatError.at(self.path, f"it takes {found}, and not float32 or float16.")
        self._input, self._dtype = inputs[0].name, DTYPES[inputs[0].type]
        self._output = ([o for o in outputs if o.name == "output0"] or outputs)[0].name
        self._batch, self._channels = shape[0] or 1, shape[1] or 3
        stated = self._literal("imgsz", USUAL_SIZE) if None in shape[2:] else USUAL_SIZE
        sides = stated if isinstance(stated, list | tuple) else [stated]
        if len(sides) not in (1, 2) or not all(
            type(side) is int and 0 < side <= MAX_SIDE for side in sides
        ):
            raise FormatError.at(self.path, f"`imgsz` must be sides of 1 to {MAX_SIDE:,} pixels.")
        height, width = height_width(sides)
        self._size = shape[2] or height, shape[3] or width

    def _literal(self, key: str, default: object) -> Any:
        """A value of the metadata. It is printed Python, which we parse, and never run."""
        try:
            return ast.literal_eval(self.metadata.get(key, repr(default))[:MAX_BYTES])
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            cause = f"`{key}` in its metadata is no plain value: {self.metadata[key][:60]!r}."
            raise FormatError.at(self.path, cause) from None


def _open(path: StrPath) -> Any:
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        advice = "ONNX files need onnxruntime. Install it, or take Python 3.13 if pip has none."
        raise ModuleNotFoundError(advice, name="onnxruntime") from error

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3  # errors only
    options.add_session_config_entry("session.force_spinning_stop", "1")  # torch runs in between
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise FormatError.at(path, f"this cannot be read as an ONNX model: {error}") from error
