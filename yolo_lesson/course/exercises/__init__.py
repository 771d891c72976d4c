"""The exercises. Each module holds one lesson's, in a list called `EXERCISES`."""

import importlib
import pkgutil
from functools import cache

from ...darknet.keys import suggest
from ..checker.exercise import Exercise


@cache
def all_exercises() -> dict[str, Exercise]:
    """Every exercise by its name, in the order of the lessons."""
    modules = (
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    )
    found = [exercise for module in modules for exercise in module.EXERCISES]
    return {exercise.name: exercise for exercise in sorted(found, key=lambda e: e.lesson)}


def find(name: str) -> Exercise:
    """The exercise with this name."""
    exercises = all_exercises()
    if name not in exercises:
        raise ValueError(f"There is no exercise called {name!r}.{suggest(name, [*exercises])}")
    return exercises[name]
