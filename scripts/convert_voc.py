"""Turn the official PASCAL VOC2007 into the folder of YOLO labels that `train_voc.py` reads.

Unpack VOCtrainval_06-Nov-2007.tar and VOCtest_06-Nov-2007.tar in one place, and give the
VOCdevkit/VOC2007 folder. `train` is all of trainval, and `val` every fifth test photo. Objects
marked difficult are left out.
"""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import yolo_lesson as yl
from yolo_lesson.models import BUNDLED

SPLITS = {"train": ("trainval", 1), "val": ("test", 5)}  # VOC's list, and the step through it


def label_lines(annotation: Path, names: list[str]) -> Iterator[str]:
    """One line of class, cx, cy, w, h for each object."""
    root = ElementTree.parse(annotation).getroot()
    width, height = (float(root.findtext(f"size/{side}", "")) for side in ("width", "height"))
    for item in root.findall("object"):
        if item.findtext("difficult") == "1":
            continue
        corners = ("xmin", "ymin", "xmax", "ymax")
        x1, y1, x2, y2 = (float(item.findtext(f"bndbox/{corner}", "")) for corner in corners)
        x1, y1 = x1 - 1, y1 - 1  # VOC counts pixels from 1, and includes both ends
        box = (x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height
        yield f"{names.index(item.findtext('name', ''))} {' '.join(f'{v:.5f}' for v in box)}\n"


def convert(voc: Path, out: Path) -> None:
    """Write `out`, which must not exist yet."""
    names_file = yl.CFG / f"{BUNDLED}.names"
    names = yl.read_names(names_file)
    lists = {
        split: (voc / "ImageSets" / "Main" / f"{name}.txt").read_text().split()[::step]
        for split, (name, step) in SPLITS.items()
    }
    out.mkdir(parents=True)
    shutil.copyfile(names_file, out / "classes.txt")
    for split, stems in lists.items():
        images, labels = out / "images" / split, out / "labels" / split
        images.mkdir(parents=True)
        labels.mkdir(parents=True)
        for stem in stems:
            shutil.copyfile(voc / "JPEGImages" / f"{stem}.jpg", images / f"{stem}.jpg")
            lines = label_lines(voc / "Annotations" / f"{stem}.xml", names)
            (labels / f"{stem}.txt").write_text("".join(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path)
    parser.add_argument("out", type=Path)
    convert(**vars(parser.parse_args()))
