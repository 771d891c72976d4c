"""Exports, run in onnxruntime and OpenCV; and other programs' exports, made by hand."""

import ast

import cv2
import numpy as np
import onnx
import pytest
import torch
from helpers import DATA, assert_near, assert_same_detections, table
from onnx import helper, numpy_helper

import yolo_lesson as yl
from yolo_lesson.later import v5, v8

onnxruntime = pytest.importorskip("onnxruntime", reason="it has no build for this Python")

COWS = yl.IMAGES / "cows.jpg"
SIZE = (192, 256)
NAMES = "{0: 'cat', 1: 'dog'}"


def run_elsewhere(path, images):
    opencv = cv2.dnn.readNetFromONNX(str(path))
    opencv.setInput(images.numpy())
    session = onnxruntime.InferenceSession(path)
    return opencv.forward(), *session.run(["output0"], {"images": images.numpy()})


@pytest.mark.parametrize("name", ["lesson-voc", "lesson-v5", "lesson-v8", "lesson-v10"])
def test_an_export_gives_our_rows_elsewhere_and_our_boxes_here(name, tmp_path):
    detector = yl.load(name)
    detector.net.input_size = SIZE
    path = yl.export_onnx(detector, tmp_path / "m.onnx")
    images = yl.letterbox(yl.read_image(COWS), SIZE)[None]
    maps, strides = detector.raw_maps(images), [8, 16, 32]
    anchors = torch.tensor([head.anchors for head in detector.net.heads])
    expected = {
        "lesson-voc": lambda: detector.rows(images),
        "lesson-v5": lambda: v5.decode(maps, anchors, strides),
        "lesson-v8": lambda: v8.decode(maps, strides),
        "lesson-v10": lambda: v8.best(v8.decode(maps, strides)),
    }[name]()
    for output in run_elsewhere(path, images):
        assert output.shape == expected.shape
        sure = slice(5 if name == "lesson-v10" else None)  # near equals may change places
        assert_near(output[:, sure], expected[:, sure], 0.02)

    metadata = {each.key: each.value for each in onnx.load(path).metadata_props}
    assert ast.literal_eval(metadata["names"]) == dict(enumerate(detector.names))
    assert (metadata["imgsz"], metadata["end2end"]) == ("[192, 256]", str(name == "lesson-v10"))
    assert_same_detections(table(yl.load(path)(COWS)), table(detector(COWS)), 0.1, 1e-3)


@pytest.mark.parametrize(
    "model", ["net/v2_reorg", "net/v3_tiny", "net/v4_tiny", "own-data/model_grey/m"]
)
def test_darknets_other_layers_and_heads_export(model, tmp_path):
    detector = yl.load(DATA / model)
    images = torch.rand(1, 3, *detector.input_size, generator=torch.Generator().manual_seed(0))
    for output in run_elsewhere(yl.export_onnx(detector, tmp_path / "m"), images):
        torch.testing.assert_close(
            torch.tensor(output), detector.rows(images), atol=1e-3, rtol=1e-3
        )


def test_an_export_replaces_no_file_and_can_be_scored_but_not_trained(tmp_path):
    (path := tmp_path / "m.onnx").write_text("mine")
    detector, data = yl.load(), yl.Dataset(yl.IMAGES)
    with pytest.raises(FileExistsError):
        yl.export_onnx(detector, path)
    with pytest.raises(yl.FormatError, match="m.onnx: this cannot be read as an ONNX model"):
        yl.load(path)
    exported = yl.load(yl.export_onnx(detector, path, overwrite=True))
    scores = [yl.evaluate(each, data).map50 for each in (exported, detector)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    with pytest.raises(AttributeError, match="can only detect"):
        yl.adapt(exported, data)


def test_torch_keeps_to_one_thread_beside_onnxruntime_and_only_there(tmp_path):
    detector, before = yl.load(foreign(tmp_path, OUTPUTS["v8"])), torch.get_num_threads()
    during = []

    def photos():
        during.append(torch.get_num_threads())
        yield from [COWS, tmp_path / "missing.jpg"]

    with pytest.raises(FileNotFoundError):
        detector.batch(photos())
    assert (during, torch.get_num_threads()) == ([1], before)


def foreign(folder, output, shape=(1, 3, 64, 96), dtype=np.float32, **metadata):
    """An export that always gives `output`, with a second output after it."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    value = numpy_helper.from_array(np.asarray(output, dtype))
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=value),
         helper.make_node("Identity", ["images"], ["raw"])],
        "yolo", [helper.make_tensor_value_info("images", kind, shape)],
        [helper.make_tensor_value_info(name, kind, None) for name in ("output0", "raw")],
    )  # fmt: skip
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, metadata)
    onnx.save(model, folder / "theirs.onnx")
    return folder / "theirs.onnx"


def planted(count, *rows):
    return np.array([[*rows, *np.zeros((count - len(rows), len(rows[0])))]])


TWICE = [30, 20, 20, 10, 0, 0.75], [31, 20, 20, 10, 0, 0.5]  # 64 × 96 has 126 cells
OUTPUTS = {
    "v5": planted(378, *([*row[:4], 1, *row[4:]] for row in TWICE)),
    "v8": planted(126, *TWICE).transpose(0, 2, 1),
    "v10": planted(300, [20, 15, 40, 25, 0.75, 1]),
}


@pytest.mark.parametrize("layout", OUTPUTS)
@pytest.mark.parametrize(
    "options",
    [
        dict(names=NAMES),
        dict(),
        dict(names=NAMES, dtype=np.float16),
        dict(names=NAMES, shape=("batch", 3, "height", "width"), imgsz="[64, 96]"),
        dict(names="['cat', 'dog']", shape=(2, 3, 64, 96)),
    ],
)
def test_other_programs_layouts_are_worked_out(layout, options, tmp_path):
    found = yl.load(foreign(tmp_path, OUTPUTS[layout], **options))(np.zeros((128, 192, 3), "u1"))
    assert table(found).tolist() == [[40, 30, 80, 50, 0.75, 1]]
    assert found.captions == ["dog 0.75" if options else "class 1 0.75"]


@pytest.mark.parametrize(
    ("output", "boxes"),
    [
        (planted(378, [30, 20, 20, 10, 0.75, 1], [31, 20, 20, 10, 0.5, 1]), 1),
        (planted(300, [20, 15, 40, 25, 0.75, 0], [21, 15, 41, 25, 0.5, 0]), 2),  # no NMS
    ],
)
def test_with_one_class_six_columns_are_told_apart(output, boxes, tmp_path):
    found = yl.load(foreign(tmp_path, output, names="{0: 'bee'}"))(np.zeros((64, 96, 3), "u1"))
    assert len(found) == boxes and found.boxes[0].tolist() == [20, 15, 40, 25]


@pytest.mark.parametrize(
    ("output", "options", "said"),
    [
        (np.ones((1, 38, 126)), dict(names=NAMES, task="segment"), "its task is 'segment'"),
        (np.ones((1, 378, 39)), dict(names=NAMES), r"\(1, 378, 39\).* 2 classes.* none"),
        (np.ones((1, 126, 84)), {}, r"\(1, 126, 84\).* no classes"),
        (np.ones((1, 6, 7)), dict(names=NAMES), "more than one"),
        (np.ones((1, 1000)), {}, r"\(1, 1000\)"),
        (OUTPUTS["v8"], dict(shape=(1, 64, 96, 3)), r"\[1, 64, 96, 3\]"),
        (OUTPUTS["v8"], dict(names="open('ran', 'w')"), "no plain value"),
    ],
)
def test_what_is_no_detector_is_described(output, options, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(yl.FormatError, match=said):
        yl.load(foreign(tmp_path, output, **options))
    assert not (tmp_path / "ran").exists()
