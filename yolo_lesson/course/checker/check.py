"""Checking an answer. Only its behaviour counts: its source is never read."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ..exercises import find
from .attempt import Attempt
from .evidence import argument_names, describe_case, describe_difference
from .exercise import Dice, Exercise, Function, Mistake
from .gradient import gradient_of
from .report import BLANK, RIGHT, STUCK, Report

if TYPE_CHECKING:  # a check needs neither IPython nor the kit, and both are slow to load
    from IPython.display import Markdown

CASES_PER_STAGE = 6


def check(name: str, function: Function) -> Report:
    """Try your function on an exercise. The report says what is wrong, if anything is."""
    exercise = find(name)
    if not callable(function):
        raise TypeError("Give the function itself, without calling it: no ( ) after its name.")
    for number, stage in enumerate(exercise.stages):
        pairs = [(Attempt.of(function, right.case), right) for right in expectations(name, number)]
        if number == 0 and all(found.is_blank for found, _ in pairs):
            return Report("blank", (BLANK, STUCK.format(name=name)))
        failures = [(a, b) for a, b in pairs if a.changed or not a.is_like(b)]
        if failures:
            mistakes = _recognise(exercise, pairs)
            found, expected = failures[0]
            if not mistakes and stage.otherwise and not found.is_like(expected):
                mistakes = (stage.otherwise,)
            return _wrong(exercise, mistakes, *_explain(exercise, found, expected))
    if exercise.without_gradient:
        return _check_gradient(exercise, function, exercise.without_gradient)
    return _right(exercise)


def hint(name: str) -> "Markdown":
    """A nudge for an exercise."""
    from IPython.display import Markdown

    return Markdown(f"**Hint.** {find(name).hint}")


def solution(name: str) -> "Markdown":
    """One right answer to an exercise."""
    from ..kit import show_source

    return show_source(find(name).solution)


@cache
def expectations(name: str, stage: int) -> list[Attempt]:
    """The cases of one stage, smallest first, with their right results."""
    exercise = find(name)
    dice = (Dice(f"{name} {stage} {level}", level=level) for level in range(CASES_PER_STAGE))
    right = exercise.reference or exercise.solution
    return [Attempt.of(right, exercise.stages[stage].make_case(each)) for each in dice]


def _recognise(exercise: Exercise, pairs: Sequence[tuple[Attempt, Attempt]]) -> tuple[Mistake, ...]:
    """The mistakes of the first wrong code that behaves like the answer in every case."""
    if all(found.is_like(right) for found, right in pairs):
        return ()  # the answer only changed its input
    for wrong in exercise.wrong:  # most are ruled out by the first case, which is the smallest
        if all(found.could_be_by(wrong.function) for found, _ in pairs):
            return wrong.mistakes
    return ()


def _check_gradient(exercise: Exercise, function: Function, mistake: Mistake) -> Report:
    """The report on right numbers. A silent cut fails. An error warns by itself."""
    case = expectations(exercise.name, 0)[0].case
    attempt = Attempt.of(lambda *arguments: gradient_of(function, *arguments), case)
    argument = argument_names(exercise.solution)[0]
    if attempt.error:
        note = f"It can detect, but not learn: asking for the gradient of `{argument}` fails."
        return _right(exercise, note, evidence=attempt.crash)
    if lost := int((attempt.value == 0).sum()):
        where = f"{lost} of the {attempt.value.numel()} numbers in `{argument}` get no gradient."
        return _wrong(exercise, (mistake,), [where], describe_case(exercise.solution, case))
    return _right(exercise)


def _right(exercise: Exercise, *notes: str, evidence: str = "") -> Report:
    count = CASES_PER_STAGE * len(exercise.stages)
    return Report("right", (RIGHT.format(count=count), *notes), evidence)


def _wrong(
    exercise: Exercise, mistakes: tuple[Mistake, ...], sentences: Sequence[str], evidence: str
) -> Report:
    """Name the mistakes first. The learner is never sent ahead, to a lesson still to come."""
    named = [
        f"{mistake.sentence} Lesson {mistake.lesson} explains it."
        if mistake.lesson <= exercise.lesson
        else mistake.sentence
        for mistake in mistakes
    ]
    offer = STUCK.format(name=exercise.name)
    return Report("wrong", (*named, *sentences, offer), evidence, mistakes)


def _explain(exercise: Exercise, found: Attempt, expected: Attempt) -> tuple[list[str], str]:
    """The sentences about one failing case, and the evidence for them."""
    sentences, evidence = [], [describe_case(exercise.solution, found.case)]
    if found.error:
        sentences.append("Your function stopped with an error.")
        evidence.insert(0, found.crash)
    elif not found.is_like(expected):
        where, table = describe_difference(found.value, expected.value, exercise.columns)
        sentences.append(where)
        evidence.append(table)
    for position in found.changed:
        sentences.append(
            f"Your function changed its input `{argument_names(exercise.solution)[position]}`, "
            "which the caller still needs. Work on a copy, or build a new value."
        )
    if found.printed:
        evidence.append(f"Your function printed:\n{found.printed[:2000].rstrip()}")
    return sentences, "\n\n".join(evidence)
