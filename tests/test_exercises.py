"""What holds for every exercise and every mistake."""

import json
import re

import pytest
from helpers import ROOT

import yolo_lesson as yl
from yolo_lesson.course.checker.check import expectations
from yolo_lesson.course.exercises import all_exercises
from yolo_lesson.course.mistakes import catalogue

each_exercise = pytest.mark.parametrize("exercise", all_exercises().values(), ids=lambda e: e.name)
SINGLE_MISTAKES = [
    pytest.param(exercise, wrong, id=f"{exercise.name}: {wrong.mistakes[0].name}")
    for exercise in all_exercises().values()
    for wrong in exercise.wrong
    if len(wrong.mistakes) == 1
]


@each_exercise
def test_the_solution_passes(exercise):
    for stage in range(len(exercise.stages)):
        assert [right.error for right in expectations(exercise.name, stage) if right.error] == []
    report = yl.check(exercise.name, exercise.solution)
    assert report.passed, report.message


@each_exercise
def test_the_shown_solution_stands_alone(exercise):
    code = yl.solution(exercise.name).data.removeprefix("```python").removesuffix("```")
    imports = "import math, torch, numpy as np, torch.nn.functional as F, yolo_lesson as yl"
    exec(f"{imports}\nfrom torch import Tensor, nn\n{code}", names := {})
    report = yl.check(exercise.name, names[exercise.solution.__name__])
    assert report.passed, report.message
    assert exercise.hint in yl.hint(exercise.name).data


@each_exercise
def test_an_untouched_exercise_is_met_kindly(exercise):
    report = yl.check(exercise.name, lambda *arguments: None)
    assert report.state == "blank" and not report.passed


@each_exercise
def test_its_lesson_sets_it(exercise):
    (lesson,) = (ROOT / "notebooks").glob(f"{exercise.lesson:02}_*.ipynb")
    cells = json.loads(lesson.read_text(encoding="utf-8"))["cells"]
    code = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert re.search(rf'check\(\s*"{exercise.name}"', code)


@pytest.mark.parametrize(("exercise", "wrong"), SINGLE_MISTAKES)
def test_a_mistake_is_named_as_itself(exercise, wrong):
    report = yl.check(exercise.name, wrong.function)
    assert report.mistakes == wrong.mistakes, report.message
    assert wrong.mistakes[0].sentence in report.message
    assert f"Lesson {wrong.mistakes[0].lesson:02}" in report.message


def test_every_mistake_of_the_catalogue_can_be_named():
    exercises = all_exercises().values()
    by_code = {mistake for e in exercises for wrong in e.wrong for mistake in wrong.mistakes}
    by_stage = {stage.otherwise for e in exercises for stage in e.stages if stage.otherwise}
    assert by_code | by_stage == catalogue()
    assert len({mistake.name for mistake in catalogue()}) == len(catalogue())
