"""Checking an answer. Only its behaviour counts: its source is never read."""

from collections.abc import Sequence
from functools import cache

from IPython.display import Markdown

from ..exercises import find
from ..kit.source import show_source
from .attempt import Attempt
from .evidence import argument_names, describe_case, describe_difference
from .exercise import Dice, Exercise, Function, Mistake
from .report import Report

CASES_PER_STAGE = 6


def check(name: str, function: Function) -> Report:
    """Try your function on an exercise. The report says what is wrong, if anything is."""
    exercise = find(name)
    if not callable(function):
        raise TypeError("Give the function itself, without calling it: no ( ) after its name.")
    offer = f'Stuck? Run `yl.hint("{name}")`, or `yl.solution("{name}")`.'
    for number, stage in enumerate(exercise.stages):
        expected = expectations(name, number)
        found = [Attempt.of(function, right.case) for right in expected]
        if number == 0 and all(attempt.is_blank for attempt in found):
            wait = "Nothing to check yet. When you are ready, write your answer and `return` it."
            return Report("blank", (wait, offer))
        failures = [
            (a, b) for a, b in zip(found, expected, strict=True) if a.changed or not a.is_like(b)
        ]
        if failures:
            mistakes = _recognise(exercise, found)
            if not mistakes and stage.otherwise and not failures[0][0].is_like(failures[0][1]):
                mistakes = (stage.otherwise,)
            sentences, evidence = _explain(exercise, *failures[0], mistakes)
            return Report("wrong", (*sentences, offer), evidence, mistakes)
    return Report("right", (f"Right! All {CASES_PER_STAGE * len(exercise.stages)} cases agree.",))


def hint(name: str) -> Markdown:
    """A nudge for an exercise."""
    return Markdown(f"**Hint.** {find(name).hint}")


def solution(name: str) -> Markdown:
    """One right answer to an exercise."""
    return show_source(find(name).solution)


@cache
def expectations(name: str, stage: int) -> list[Attempt]:
    """The cases of one stage, smallest first, with their right results."""
    exercise = find(name)
    dice = (Dice(f"{name} {stage} {level}", level) for level in range(CASES_PER_STAGE))
    right = exercise.reference or exercise.solution
    return [Attempt.of(right, exercise.stages[stage].make_case(each)) for each in dice]


def _recognise(exercise: Exercise, found: Sequence[Attempt]) -> tuple[Mistake, ...]:
    """The mistakes of the first wrong code that behaves like the answer in every case."""
    right = exercise.reference or exercise.solution
    telling = [attempt for attempt in found if not attempt.is_like(Attempt.of(right, attempt.case))]
    if not telling:
        return ()
    for wrong in exercise.wrong:
        if all(a.is_like(Attempt.of(wrong.function, a.case)) for a in (telling[0], *found)):
            return wrong.mistakes
    return ()


def _explain(
    exercise: Exercise, found: Attempt, expected: Attempt, mistakes: Sequence[Mistake]
) -> tuple[list[str], str]:
    """The sentences about one failing case, and the evidence for them."""
    sentences = [
        f"{mistake.sentence} Lesson {mistake.lesson:02} explains it." for mistake in mistakes
    ]
    evidence = [f"The smallest failing case:\n{describe_case(exercise.solution, found.case)}"]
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
