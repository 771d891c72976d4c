"""Photos as a learner has them: large, noisy, transparent, with 16 bits, or from a phone."""

import shutil
from random import Random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import DATA, assert_near, assert_same_detections, shown, table
from PIL import Image

import yolo_lesson as yl
from yolo_lesson.pixels.letterboxing import resize, thumbnail
from yolo_lesson.pixels.reading import as_image, as_pixels

OWN = DATA / "own-data"
COWS = yl.IMAGES / "cows.jpg"


@pytest.fixture(scope="module")
def detector():
    return yl.load()


@pytest.fixture(scope="module")
def large():
    """The cows at 3,200 × 2,400, with a camera's noise."""
    pixels = np.array(Image.open(COWS).resize((3200, 2400)), np.int16)
    pixels += np.random.default_rng(0).integers(-20, 21, pixels.shape, np.int16)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("size", [(50, 30), (200, 310), (1500, 900)])
@pytest.mark.parametrize("as_tensor", [as_image, as_pixels])
def test_detection_resizes_as_training_does(size, as_tensor):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    plain = yl.Augment(0, 0, 0, 0, 0, 0)
    canvas, _ = plain([(photo, torch.zeros(0, 5))], (64, 96), Random(0))
    assert_near(yl.letterbox(as_tensor(photo), (64, 96)), as_image(canvas), 1.5 / 255)


@pytest.mark.parametrize("old", [(1, 1), (7, 2), (31, 50), (96, 64), (425, 640), (1501, 233)])
@pytest.mark.parametrize("new", [(1, 3), (31, 50), (48, 32), (212, 320)])
def test_a_photos_floats_are_resized_as_torch_resizes_them(old, new):
    image = torch.rand(*old, 3, generator=torch.Generator().manual_seed(0)).permute(2, 0, 1)
    expected = F.interpolate(image[None], new, mode="bilinear", antialias=True)[0]
    assert_near(resize(image, new), expected, 1e-6)


def test_a_large_noisy_photo_gives_the_same_cows(detector, large):
    expected = table(detector(COWS)) * torch.tensor([5, 5, 5, 5, 1, 1])
    assert_same_detections(table(detector(large)), expected, pixels=32, score=0.1)


def test_a_large_jpeg_on_its_side_gives_boxes_in_its_full_upright_size(detector, large, tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    large.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.jpg", quality=95, exif=exif)
    found = detector(tmp_path / "a.jpg")
    assert found.size == (2400, 3200) and found.preview.nbytes < 1_000_000
    assert_same_detections(table(found), table(detector(large)), pixels=25, score=0.15)
    assert shown(found).size == (640, 480)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "array", "tensor"])
def test_what_was_erased_turns_grey(mode, tmp_path):
    pixels = np.zeros((4, 6, 4), np.uint8)
    pixels[:2, :, :3], pixels[2:, :, 3] = 255, 255  # erased white above, and black below
    picture = {"array": pixels, "tensor": torch.tensor(pixels).permute(2, 0, 1) / 255}.get(mode)
    if picture is None:
        keyed = {"transparency": 255} if mode == "L" else {}
        Image.fromarray(pixels).convert(mode).save(picture := tmp_path / "a.png", **keyed)
    assert_near(as_image(picture)[:, :, 0], [[0.5, 0.5, 0, 0]] * 3, 1 / 255)


@pytest.mark.parametrize(
    ("name", "spread"), [("thermal.tiff", 0.8), ("black_on_transparent.png", 0.4)]
)
def test_a_picture_keeps_its_contrast(name, spread):
    image = yl.read_image(OWN / name)
    assert image.max() - image.min() >= spread


@pytest.mark.parametrize(("low", "high"), [(0, 4095), (29_000, 29_300), (0, 16_383)])
def test_few_of_16_bits_are_stretched_despite_a_stuck_pixel(low, high, tmp_path):
    ramp = np.linspace(0, 1, 70)
    values = np.tile(low + ramp * (high - low), (50, 1)).astype(np.uint16)
    values[0, 0] = 65_535
    Image.fromarray(values).save(tmp_path / "a.png")
    assert_near(yl.read_image(tmp_path / "a.png")[0, 9], ramp, 0.01)


def test_12_bit_colour_is_stretched(tmp_path):
    import cv2

    ramp = np.linspace(0, 1, 70)
    cv2.imwrite(tmp_path / "a.png", np.tile(ramp[:, None] * 4095, (50, 1, 3)).astype(np.uint16))
    assert_near(yl.read_image(tmp_path / "a.png")[1, 9], ramp, 0.07)


def test_heic_is_read_and_a_cut_one_is_named(tmp_path):
    file = next(path for path in (OWN / "iphone").iterdir() if path.suffix.lower() == ".heic")
    image = yl.read_image(file)
    assert image.shape == (3, 64, 96) and image.std() > 0.02
    (tmp_path / "cut.heic").write_bytes(file.read_bytes()[:-200])
    with pytest.raises(yl.FormatError, match="cut.heic"):
        yl.read_image(tmp_path / "cut.heic")


def test_batch_takes_a_folder_or_one_photo(detector, tmp_path):
    for name in ("cows.jpg", "cat.jpg", "cat.txt"):
        shutil.copy(yl.IMAGES / name, tmp_path)
    cat, cows = detector.batch(str(tmp_path))
    assert (cat.file.name, cows.file.name) == ("cat.jpg", "cows.jpg")
    for photo in (str(COWS), np.array(Image.open(COWS))):
        (found,) = detector.batch(photo)
        assert_same_detections(table(found), table(cows), 0.01, 1e-4)


def test_letterbox_refuses_colours_last():
    with pytest.raises(ValueError, match="colours first"):
        yl.letterbox(torch.rand(48, 64, 3), 32)


def test_nms_takes_and_gives_arrays():
    boxes = np.array([[0.0, 0, 10, 10], [1, 0, 11, 10]])[::-1]
    keep = yl.nms(boxes, np.array([0.3, 0.9]), np.zeros(2, int))
    assert boxes[keep].tolist() == [[0, 0, 10, 10]]


def test_a_very_thin_photo_keeps_a_row_of_pixels():
    assert thumbnail(Image.new("RGB", (2000, 1)), (480, 640)).size == (640, 1)
    assert thumbnail(Image.new("RGB", (30, 20)), (480, 640)).size == (30, 20)
