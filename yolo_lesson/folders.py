"""Finding a data set's photos, labels and names. Upper and lower case count alike."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from .errors import FormatError
from .labels import read_names

PHOTO_FOLDER = "images|jpegimages"
SPLIT_ENDING = r"(ing|id|idation)?\d*"  # training, valid, validation, val2017
ANY_SPLIT = f"(train|val|test){SPLIT_ENDING}"


def photo_folder(root: Path, split: str | None) -> Path:
    """The folder with a split's photos. Without a split: `train` if there is one, or else all."""
    if not root.is_dir():
        raise FileNotFoundError(f"There is no folder {root}.")
    photos = _child(root, PHOTO_FOLDER) or root
    name = re.escape(split or "train")
    for pattern in (name, name + SPLIT_ENDING):
        if found := _child(photos, pattern) or _child(root, pattern):
            return _child(found, PHOTO_FOLDER) or found
    if split is not None:
        cause = f"no split called {split!r}: looked for images/{split} and {split}."
        raise FormatError.at(root, cause)
    return photos


def label_files(photos: Sequence[Path]) -> list[Path]:
    """Each photo's label file, beside it or under `labels`. It may not exist."""
    listing = cache(lambda folder: {file.name.lower(): file for file in folder.glob("*")})
    labels_for = cache(_label_folder)
    files = []
    for photo in photos:
        name, folders = f"{photo.stem}.txt", (photo.parent, labels_for(photo.parent))
        exact = (folder / name for folder in folders if (folder / name).exists())
        alike = (listing(folder).get(name.lower()) for folder in folders)
        files.append(next(exact, None) or next(filter(None, alike), folders[1] / name))
    return files


def find_names(photos: Path) -> list[str] | None:
    """Look among the photos and the labels, then upwards through the data set's own folders."""
    folders = [above := photos.resolve(), _label_folder(photos)]
    while _is(above, f"{PHOTO_FOLDER}|{ANY_SPLIT}") or _is(above.parent, PHOTO_FOLDER):
        folders += [above := above.parent, _label_folder(above)]
    for folder in folders:
        for file in sorted(folder.glob("*")):
            if _is(file, r"classes\.txt|[^.].*\.names"):
                return read_names(file)
    return None


def _label_folder(photos: Path) -> Path:
    """The same place, with `labels` for the nearest `images` on the way to it."""
    photos = photos.absolute()
    for folder in (photos, *photos.parents):
        if _is(folder, PHOTO_FOLDER):
            if (labels := _child(folder.parent, "labels")) is None:
                break
            for part in photos.relative_to(folder).parts:
                labels = _child(labels, re.escape(part)) or labels / part
            return labels
    return photos


def _child(folder: Path, pattern: str) -> Path | None:
    return next((p for p in sorted(folder.glob("*")) if _is(p, pattern) and p.is_dir()), None)


def _is(path: Path, pattern: str) -> bool:
    return re.fullmatch(pattern, path.name, re.IGNORECASE) is not None
