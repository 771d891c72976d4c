"""`evaluate` beside pycocotools."""

import numpy as np
import pytest
import torch
from helpers import random_boxes
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import yolo_lesson as yl
from yolo_lesson.metrics import Outcome, outcomes, score


def coco_scores(photos, classes):
    def entries(image, boxes, labels):
        for (x1, y1, x2, y2), label in zip(boxes.tolist(), labels.tolist(), strict=True):
            yield dict(image_id=image, category_id=label, bbox=[x1, y1, x2 - x1, y2 - y1])

    truths = [e for i, p in enumerate(photos) for e in entries(i, p.truth_boxes, p.truth_classes)]
    found = [e for i, p in enumerate(photos) for e in entries(i, p.boxes, p.classes)]
    scores = torch.cat([p.scores for p in photos]).tolist()
    coco = COCO()
    coco.dataset = dict(
        info={},
        images=[dict(id=i) for i in range(len(photos))],
        categories=[dict(id=c) for c in range(classes)],
        annotations=[dict(e, id=n + 1, area=1, iscrowd=0) for n, e in enumerate(truths)],
    )
    coco.createIndex()
    results = coco.loadRes([dict(e, score=s) for e, s in zip(found, scores, strict=True)])
    run = COCOeval(coco, results, "bbox")
    run.params.areaRng = [run.params.areaRng[0]]
    run.evaluate()
    run.accumulate()
    precision = run.eval["precision"][..., 0, -1]  # (threshold, recall, class)
    return np.where(precision < 0, np.nan, precision).mean(1).T


@pytest.mark.parametrize("seed", range(5))
def test_equals_pycocotools_on_random_cases(seed):
    rng, photos = np.random.default_rng(seed), []
    for count, guesses in [(0, 4), (3, 0), (12, 400), *rng.integers(1, 15, (8, 2))]:
        truths, labels = (
            random_boxes(count + 1, int(rng.integers(1000))),
            rng.integers(0, 3, count + 1),
        )
        source = rng.integers(0, count + 1, guesses)
        boxes = truths[source] + torch.tensor(rng.uniform(-2.4, 2.4, (guesses, 4))).float()
        classes = np.where(rng.random(guesses) < 0.8, labels[source], rng.integers(0, 4, guesses))
        scores = torch.tensor(rng.random(guesses).round(2)).sort(descending=True).values
        photos.append(
            Outcome(
                boxes, scores, torch.tensor(classes), truths[:count], torch.tensor(labels[:count])
            )
        )
    result, expected = score(photos, "abcd"), coco_scores(photos, 4)
    np.testing.assert_allclose(result.ap, expected, atol=1e-6)
    assert result.map50 == pytest.approx(np.nanmean(expected[:, 0]), abs=1e-6)
    assert result.map50_95 == pytest.approx(np.nanmean(expected), abs=1e-6)


def test_the_bundled_model_on_voc(external):
    detector = yl.load()
    photos = list(outcomes(detector, yl.Dataset(external / "voc2007", "val"), 0.005, 0.45))
    result = score(photos, detector.names)
    np.testing.assert_allclose(result.ap, coco_scores(photos, 20), atol=1e-6)
    assert result.map50 >= 0.55
