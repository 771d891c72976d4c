"""Data sets, augmentation and training, on generated squares and bars."""

import itertools
import shutil
from random import Random

import numpy as np
import pytest
import torch
from helpers import assert_near, network
from PIL import Image, ImageDraw

import yolo_lesson as yl
from yolo_lesson.pixels.reading import open_photo
from yolo_lesson.training import loop as training
from yolo_lesson.training.batches import Batches

CONV = "[conv]\nbatch_normalize=1\nfilters={}\nsize=3\nstride={}\npad=1\nactivation=leaky\n"
BODY = "[net]\nwidth=64\nheight=48\n" + "".join(
    CONV.format(*s) for s in [(8, 2), (16, 2), (32, 2), (32, 1)]
)
LAST = "[conv]\nfilters=14\nactivation=linear\n"
CFG = BODY + LAST + "[yolo]\nanchors=14,14, 26,12\nnum=2\nclasses=2"
QUIET = dict(batch_size=8, progress=False, device="cpu")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("shapes"), Random(0)
    (root / "classes.txt").write_text("red\nblue\n")
    for split, count in [("train", 48), ("val", 20)]:
        for kind in ("images", "labels"):
            (root / kind / split).mkdir(parents=True)
        for i in range(count):
            label, w, h = i % 2, rng.randint(16, 36), rng.randint(14, 24)
            x, y = rng.randint(0, 80 - w), rng.randint(0, 50 - h)
            photo = Image.new("RGB", (80, 50))
            ImageDraw.Draw(photo).rectangle((x, y, x + w - 1, y + h - 1), ["red", "blue"][label])
            photo.save(root / f"images/{split}/{i}.png")
            box = np.array([x + w / 2, y + h / 2, w, h]) / [80, 50, 80, 50]
            (root / f"labels/{split}/{i}.txt").write_text(f"{label} {' '.join(map(str, box))}")
    return root


def fresh(cfg=CFG):
    torch.manual_seed(0)
    return network(cfg)


def weights(net):
    return torch.cat([t.flatten().float() for t in net.state_dict().values() if t.ndim])


def test_every_layout_gives_the_same_data(folder, tmp_path):
    for kind in ("images", "labels"):
        shutil.copytree(folder / kind / "val", tmp_path / "beside", dirs_exist_ok=True)
        shutil.copytree(folder / kind / "val", tmp_path / "by_split/val" / kind)
        shutil.copytree(folder / kind / "val", tmp_path / "plain" / kind)
    expected = yl.Dataset(folder, "val")
    assert (len(yl.Dataset(folder)), len(expected), expected.names) == (48, 20, ["red", "blue"])
    places = [
        (folder / "images/val",),
        (tmp_path / "beside",),
        (tmp_path / "by_split", "val"),
        (tmp_path / "plain",),
    ]
    for place in places:
        data = yl.Dataset(*place)
        assert_near(torch.cat(data.labels), torch.cat(expected.labels), 0)
        assert_near(data[3][0], expected[3][0], 0)
    with pytest.raises(yl.FormatError, match="no split called 'test'"):
        yl.Dataset(folder, "test")


@pytest.mark.parametrize("photos", [1, 4])
def test_labels_follow_their_objects_through_augmentation(folder, photos):
    data, augment = yl.Dataset(folder), yl.Augment(scale=0.6, stretch=0.3, shift=0.3, colour=0)
    samples = [(open_photo(data.photos[i]), data.labels[i]) for i in range(photos)]
    checked = 0
    for seed in range(30):
        canvas, labels = augment(samples, (120, 200), Random(seed))
        pixels = np.asarray(canvas)
        for label in labels:
            x1, y1, x2, y2 = (yl.to_corners(label[1:]) * torch.tensor([200, 120] * 2)).round().int()
            coloured = pixels[..., 2 * int(label[0])] > 150
            assert coloured[y1:y2, x1:x2].mean() > 0.7
            assert photos > 1 or coloured[y1:y2, x1:x2].sum() > 0.95 * coloured.sum()
            checked += 1
    assert checked > 20


def test_a_plain_end_leaves_the_last_batches_unchanged(folder):
    def run(augment):
        return Batches(yl.Dataset(folder), (48, 64), 2, 1, augment, seed=0, steps=10)

    ours, plain = run(yl.Augment(flip=0, mosaic=1, plain_end=0.3)), run(yl.Augment(0, 0, 0, 0, 0))
    assert [step for step in range(10) if ours[step][0].equal(plain[step][0])] == [7, 8, 9]


def test_it_learns(folder, device):
    net = fresh()
    options = QUIET | dict(device=device, learning_rate=1e-2)
    history = yl.train(net, yl.Dataset(folder), 50, **options)
    assert (len(history.losses), net.seen, net.training) == (300, 2400, False)
    assert yl.evaluate(yl.Detector(net), yl.Dataset(folder, "val")).map50 > 0.8


def test_the_seed_decides_the_run_whatever_the_workers(folder):
    runs = [
        yl.train(fresh(), yl.Dataset(folder), 1, seed=seed, workers=workers, **QUIET).losses
        for seed, workers in [(0, 0), (0, 1), (1, 0)]
    ]
    assert runs[0] == runs[1] != runs[2]


def test_frozen_layers_stay_as_they_are(folder):
    net = fresh()
    yl.train(net, yl.Dataset(folder), 1, freeze=2, **QUIET)
    assert torch.equal(weights(net.layers[:2]), weights(fresh().layers[:2]))
    assert not torch.equal(weights(net.layers[2]), weights(fresh().layers[2]))
    assert all(parameter.requires_grad for parameter in net.parameters())


def test_freezing_changes_nothing_that_the_other_layers_see(folder):
    net, seen = fresh(), []
    yl.train(net, yl.Dataset(folder), 1, **QUIET)  # so that batch norm has statistics
    net.layers[2].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    net.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    yl.train(net, yl.Dataset(folder), steps=1, freeze=2, **QUIET)
    images, maps = seen
    assert_near(maps, net.layers[1](net.layers[0](images)), 1e-4)


def test_an_interrupted_run_goes_on_where_it_stopped(folder, tmp_path, monkeypatch):
    data, options = yl.Dataset(folder), QUIET | dict(checkpoint=tmp_path / "run.weights")
    whole = yl.train(fresh(), data, 3, **QUIET)

    def interrupt(step, steps, schedule=training.schedule):
        if step == 8:
            raise KeyboardInterrupt
        return schedule(step, steps)

    with monkeypatch.context() as patch:
        patch.setattr(training, "schedule", interrupt)
        first = yl.train(fresh(), data, 3, **options)
    assert first.interrupted and first.losses == whole.losses[:8]
    with pytest.raises(FileExistsError, match="resume=True"):
        yl.train(fresh(), data, 3, **options)
    rest = yl.train(fresh(), data, 3, resume=True, **options)
    assert (rest.first_step, len(rest.losses)) == (8, 10)
    assert rest.losses[0] == pytest.approx(whole.losses[8], rel=1e-5)
    with pytest.warns(UserWarning, match="nothing is left"):
        assert yl.train(fresh(), data, 3, resume=True, **options).losses == []


def test_a_diverging_run_stops_with_advice_and_a_usable_model(folder):
    net, data = fresh(), yl.Dataset(folder)
    yl.train(net, data, 30, learning_rate=1e-2, **QUIET)
    before = yl.evaluate(yl.Detector(net), data).map50
    with pytest.raises(FloatingPointError, match="learning rate") as caught:
        yl.train(net, data, 3, learning_rate=1e9, **QUIET)
    assert len(caught.value.history.losses) > 0 and np.isfinite(caught.value.history.losses).all()
    assert weights(net).isfinite().all() and not net.training
    assert yl.evaluate(yl.Detector(net), data).map50 > 0.9 * before > 0.5


def spoil_at(net, count, spoil):
    """Call `spoil` in the middle of the network's forward pass number `count`."""
    calls = itertools.count(1)
    net.layers[1].register_forward_hook(lambda _, __, x: spoil(x) if next(calls) == count else None)


def test_a_late_nan_goes_back_to_the_lowest_loss(folder):
    net = fresh()
    spoil_at(net, 17, lambda x: x * torch.nan)  # this reaches batch norm's statistics too
    with pytest.raises(training.Diverged, match="after 16 steps") as caught:
        yl.train(net, yl.Dataset(folder), 5, **QUIET)
    assert net.seen == 8 * np.argmin(caught.value.history.losses) > 0
    assert weights(net).isfinite().all()


@pytest.mark.parametrize("steps", [8, 12, 18])
def test_a_nan_gradient_reaches_neither_the_result_nor_the_checkpoint(folder, tmp_path, steps):
    def spoil_gradient(x):
        x.register_hook(lambda gradient: gradient * torch.nan)

    net, checkpoint = fresh(), tmp_path / "run.weights"
    spoil_at(net, min(steps, 12), spoil_gradient)  # the last step of the run, or of epoch 2
    with pytest.raises(training.Diverged):
        yl.train(net, yl.Dataset(folder), steps=steps, checkpoint=checkpoint, **QUIET)
    (saved := fresh()).load_weights(checkpoint)
    assert weights(net).isfinite().all() and saved.seen == 48


def test_an_interrupt_within_a_step_leaves_a_usable_model(folder):
    def interrupt(_):
        raise KeyboardInterrupt

    net, data = fresh(), yl.Dataset(folder)
    spoil_at(net, 171, interrupt)
    history = yl.train(net, data, 30, learning_rate=1e-2, **QUIET)
    assert (history.interrupted, len(history.losses), net.training) == (True, 170, False)
    assert yl.evaluate(yl.Detector(net), data).map50 > 0.5


def test_steps_take_the_place_of_epochs(folder, tmp_path):
    options = QUIET | dict(checkpoint=tmp_path / "run.weights")
    assert len(yl.train(fresh(), yl.Dataset(folder), steps=8, **options).losses) == 8
    (saved := fresh()).load_weights(options["checkpoint"])
    assert saved.seen == 64  # although the run ended within an epoch
    with pytest.raises(ValueError, match="at least 1"):
        yl.train(fresh(), yl.Dataset(folder), steps=0, **QUIET)


def test_the_classes_must_agree(folder):
    with pytest.raises(ValueError, match="data has 3 classes"):
        yl.train(fresh(), yl.Dataset(folder, names=["a", "b", "c"]), **QUIET)


def test_it_says_which_cfg_keys_it_does_not_follow(folder):
    net = fresh(CFG.replace("[net]", "[net]\nbatch=1\nburn_in=100") + "\niou_loss=ciou")
    with pytest.warns(UserWarning, match="does not follow burn_in, iou_loss"):
        yl.train(net, yl.Dataset(folder), 1, **QUIET)
