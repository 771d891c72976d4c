"""From a folder of labels to three files: split, adapt, fine-tune, save."""

import os
import re
import shutil
import sys
from functools import partial

import cv2
import fine_tune as script
import numpy as np
import pytest
import torch
from cells import text_of
from helpers import assert_near, assert_same_detections, network, table
from PIL import Image

import yolo_lesson as yl
from yolo_lesson.adapting import anchors_by_head, box_sizes, choose_input_size
from yolo_lesson.course.practice import practice_folder
from yolo_lesson.darknet.cfg import cfg_text, parse_cfg_text
from yolo_lesson.fine_tuning import choose_rate, choose_steps, early_layers
from yolo_lesson.pixels.reading import to_pil

CONV = "[conv]\nbatch_normalize=1\nfilters={}\nsize=3\nstride={}\npad=1\nactivation=leaky\n"
BODY = "[net]\nwidth=64\nheight=64\nmax_batches=9\n" + "".join(
    CONV.format(*s) for s in [(8, 2), (16, 2), (32, 2), (32, 1)]
)
LAST = "[conv]\nfilters=14\nsize=1\nactivation=linear\n"
YOLO = BODY + LAST + "[yolo]\nmask=0,1\nanchors=14,14, 26,12\nnum=2\nclasses=2"
REGION = BODY + LAST + "[region]\nanchors=1,1, 3,2\nnum=2\nclasses=2\nsoftmax=1"


def small(cfg=YOLO):
    torch.manual_seed(0)
    return yl.Detector(network(cfg), ["triangle", "cow"])


@pytest.fixture(scope="module")
def folder():
    return practice_folder(40, 6)


@pytest.fixture(scope="module")
def data(folder):
    return yl.Dataset(folder)


@pytest.fixture(scope="module")
def tuned(data, device):
    detector = yl.adapt(small(), data, (64, 96))
    yl.fine_tune(detector, data, 250, batch_size=8, freeze=0, progress=False, device=device)
    return detector


def write_photos(folder, count, size, label="0 0.5 0.5 0.25 0.5", **options):
    folder.mkdir(parents=True, exist_ok=True)
    for i in range(count):
        Image.new("RGB", size).save(folder / f"{i}.jpg", **options)
        (folder / f"{i}.txt").write_text(label)
    return folder


@pytest.mark.parametrize(
    ("turn", "size", "box"), [(1, (224, 288), [64, 96]), (6, (288, 224), [48, 128])]
)
def test_input_and_sizes_follow_the_upright_photo(tmp_path, turn, size, box):
    (exif := Image.Exif())[0x0112] = turn
    data = yl.Dataset(write_photos(tmp_path, 2, (400, 300), exif=exif))
    assert choose_input_size(data) == size
    assert box_sizes(data, 256).tolist() == [box] * 2


@pytest.mark.parametrize(
    ("photo", "box", "size", "steps"),
    [
        ((1200, 900), 0.07, (384, 480), 1000),  # 30 pixels at a side of 495
        ((1200, 900), 0.01, (480, 640), 813),
        ((320, 240), 0.01, (256, 320), 500),
    ],
)
def test_small_objects_get_a_larger_input_and_that_fewer_steps(tmp_path, photo, box, size, steps):
    data = yl.Dataset(write_photos(tmp_path, 2, photo, label=f"0 0.5 0.5 {box} {box}"))
    detector = yl.adapt(yl.load(), data)
    assert (detector.input_size, choose_steps(detector, data)) == (size, steps)


@pytest.mark.parametrize(
    ("objects", "batch_size", "rate"), [(1, 2, 1e-3), (3, 4, 2.4e-3), (3, 8, 4.8e-3), (30, 4, 8e-3)]
)
def test_the_rate_grows_with_the_objects_in_a_batch(tmp_path, objects, batch_size, rate):
    label = "\n".join(f"0 {0.2 + i / 50} 0.5 0.1 0.1" for i in range(objects))
    data = yl.Dataset(write_photos(tmp_path, 2, (40, 30), label))
    assert choose_rate(data, batch_size) == pytest.approx(rate)


@pytest.mark.parametrize("name", ["lesson-v5", "lesson-v8", "lesson-v10"])
def test_a_later_head_is_adapted_trained_saved_and_scored(name, data, tmp_path):
    mine = yl.adapt(yl.load(name), data, (64, 96))
    losses = yl.fine_tune(mine, data, 24, freeze=91, progress=False).losses
    assert np.mean(losses[-6:]) < np.mean(losses[:6])
    again = yl.load(yl.save(mine, tmp_path / "m")[0])
    assert again.needs_nms == (name != "lesson-v10") and again.net.heads == mine.net.heads
    assert yl.evaluate(again, data).map50 == pytest.approx(yl.evaluate(mine, data).map50, abs=0.01)


def test_only_the_new_classes_start_afresh(data):
    old = yl.load()
    new = yl.adapt(old, yl.Dataset(data.folder, names=["oval", "Cow", "cat"]), (64, 96))
    image = torch.rand(1, 3, 64, 96)
    for before, after in zip(old.raw_maps(image), new.raw_maps(image), strict=True):
        before, after = before.unflatten(1, (3, 25)), after.unflatten(1, (3, 8))
        assert_near(after[:, :, [0, 1, 2, 3, 4, 6, 7]], before[:, :, [0, 1, 2, 3, 4, 14, 12]], 1e-3)
        assert after[:, :, 5].std() < 1e-6
    assert (old.net.input_size, old.net.blocks) == ((416, 416), yl.load().net.blocks)
    assert (new.net.input_size, early_layers(new.net)) == ((64, 96), 11)


def test_a_changed_input_size_changes_nothing(data):
    old = yl.load()
    old.net.input_size = (320, 320)
    assert yl.adapt(old, data).net.blocks == yl.adapt(yl.load(), data).net.blocks


def test_anchors_are_fitted_in_the_unit_of_the_head(data):
    expected = yl.fit_anchors(box_sizes(data, 64), 2)
    assert_near(yl.adapt(small(), data, 64).net.heads[0].anchors, expected, 0.5)
    assert_near(yl.adapt(small(REGION), data, 64).net.heads[0].anchors, expected / 8, 0.5 / 8)


def test_each_head_gets_anchors_for_the_boxes_that_suit_its_grid():
    heads = yl.load().net.heads
    small, large = [[9, 9], [20, 30], [60, 64]], [[130, 130], [200, 100], [300, 400]]
    sizes = torch.tensor([*large, [70, 70], *small]).float().repeat(5, 1)
    anchors = anchors_by_head(heads, [32, 16, 8], sizes).tolist()
    assert anchors == [
        *small,
        *map(list, heads[1].anchors),
        *large,
    ]  # one size is too few for three


def test_data_with_one_size_of_box_or_with_none(tmp_path):
    alike = yl.Dataset(write_photos(tmp_path / "alike", 3, (40, 40)))
    assert yl.adapt(small(), alike).net.heads[0].anchors == ((14, 14), (26, 12))
    with pytest.raises(yl.FormatError, match="nothing to learn"):
        yl.adapt(small(), yl.Dataset(write_photos(tmp_path / "empty", 3, (40, 40), "")))


def test_an_input_that_does_not_fit_is_refused(data):
    with pytest.raises(yl.FormatError, match="multiples of the largest stride"):
        yl.adapt(yl.load(), data, 100)


@pytest.mark.parametrize("cfg", sorted(yl.CFG.glob("*.cfg")), ids=lambda path: path.stem)
def test_writing_a_cfg_undoes_parsing_it(cfg):
    assert parse_cfg_text(cfg_text(yl.parse_cfg(cfg))) == yl.parse_cfg(cfg)


@pytest.mark.filterwarnings("ignore:.*nms_kind")
def test_yolo_fastest_can_be_adapted(external, data):
    net = yl.Darknet(external / "yolo-fastest/yolo-fastest-1.1.cfg")
    net.load_weights(external / "yolo-fastest/yolo-fastest-1.1.weights")
    new = yl.adapt(yl.Detector(net), data, 96)
    losses = yl.fine_tune(new, data, 30, progress=False).losses
    assert np.mean(losses[-10:]) < np.mean(losses[:10]) and "iou_loss" not in new.net.blocks[-1]


def test_batch_norm_is_settled_on_the_plain_photos(tuned, data):
    first = tuned.net.layers[0]
    maps = first.conv(torch.stack([yl.letterbox(data[i][0], (64, 96)) for i in range(len(data))]))
    assert_near(first.norm.running_mean, maps.mean((0, 2, 3)), 1e-4)
    assert_near(first.norm.running_var / maps.var((0, 2, 3)), torch.ones(8), 0.1)
    assert first.norm.momentum == 0.1 and not any(m.training for m in tuned.net.modules())


def test_the_saved_files_give_the_same_boxes(tuned, data, tmp_path):
    state = {name: tensor.clone() for name, tensor in tuned.net.state_dict().items()}
    cfg, weights, names = yl.save(tuned, tmp_path / "new/v1.2")
    assert sorted(os.listdir(tmp_path / "new")) == ["v1.2.cfg", "v1.2.names", "v1.2.weights"]
    assert all(torch.equal(state[name], t) for name, t in tuned.net.state_dict().items())
    (net := yl.Darknet(cfg)).load_weights(weights)
    again = yl.Detector(net, yl.read_names(names))
    assert again.names == ["oval", "rectangle", "triangle"] and "max_batches" not in cfg.read_text()
    photo = data.photos[0]
    assert_same_detections(table(again(photo, 0.1)), table(tuned(photo, 0.1)), 0.01, 1e-4)


def test_the_lessons_opencv_code_gives_the_same_boxes(tuned, data, tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(from configparser.*?)```", text_of("16_your_data"), re.S)
    monkeypatch.chdir(tmp_path)
    yl.save(tuned, "my_detector")
    # OpenCV cuts boxes to whole pixels before its NMS, so we compare all boxes, without NMS.
    code, compared = code.replace("0.45", "1.0"), 0
    for path in data.photos[:12]:
        to_pil(yl.letterbox(yl.read_image(path), (64, 96))).save("photo.jpg")
        exec(code, theirs := {})
        ours = table(tuned("photo.jpg", nms=1.0))
        _, best_class = np.unique(ours[:, :4], axis=0, return_index=True)  # all that OpenCV gives
        ours = ours[np.sort(best_class)]
        if len(ours) and (ours[:, :2] > 0).all():  # at the border, it shifts a box where we clip it
            boxes = torch.tensor(np.array(theirs["boxes"]))
            boxes[:, 2:] += boxes[:, :2]
            rows = np.column_stack([boxes, theirs["scores"], theirs["classes"]])
            assert_same_detections(rows, ours, pixels=2.5, score=1e-3)
            compared += len(ours)
    assert compared >= 8


def test_opencv_agrees_even_where_a_variance_is_tiny(data, tmp_path):
    detector = yl.adapt(small(), data, (64, 96))
    detector.net.layers[0].conv.weight.data *= 1e-3
    detector.net.layers[0].norm.running_var.fill_(1e-7)
    cfg, weights, _ = yl.save(detector, tmp_path / "tiny")
    detector.net.save_weights(tmp_path / "plain.weights")
    image, errors = torch.rand(1, 3, 64, 96), []
    ours = yl.decode(detector.raw_maps(image)[0], detector.net.heads[0], (64, 96))[0, :, :4]
    for file in (weights, tmp_path / "plain.weights"):
        net = cv2.dnn.readNetFromDarknet(str(cfg), str(file))
        net.setInput(image.numpy())
        errors.append(np.abs(net.forward()[:, :4] * [96, 64, 96, 64] - ours.numpy()).max())
    assert errors[0] < 1e-3 and errors[1] > 0.05


@pytest.mark.parametrize("suffix", [".cfg", ".weights", ".names"])
def test_no_file_is_replaced_unasked(tmp_path, suffix):
    (mine := tmp_path / f"model{suffix}").write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        yl.save(small(), tmp_path / "model")
    assert list(tmp_path.iterdir()) == [mine] and mine.read_text() == "mine"
    assert mine in yl.save(small(), mine, overwrite=True) and mine.read_bytes() != b"mine"


def test_an_interrupted_save_leaves_the_old_files(tuned, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in yl.save(small(), tmp_path / "model")}
    monkeypatch.setattr(torch.Tensor, "numpy", interrupt)  # while the weights are being written
    with pytest.raises(KeyboardInterrupt):
        yl.save(tuned, tmp_path / "model", overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_script_goes_from_a_folder_to_files(folder, tmp_path, monkeypatch, capsys):
    shutil.copytree(folder, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["fine_tune.py", "data", "--save", "mine"])
    monkeypatch.setattr(yl, "fine_tune", partial(yl.fine_tune, steps=2))
    script.main()
    assert re.search(r"AP50.*triangle.*2 steps at .* s of CPU", capsys.readouterr().out, re.S)
    assert yl.Darknet("mine.cfg").heads[0].classes == 3
    with pytest.raises(SystemExit, match="mine.cfg exists"):
        script.main()


def test_a_grey_model_stays_grey(data):
    grey = yl.adapt(small(YOLO.replace("[net]\n", "[net]\nchannels=1\n")), data, 64)
    assert grey.net.layers[0].conv.in_channels == 1
    assert len(yl.fine_tune(grey, data, 2, progress=False).losses) == 2
