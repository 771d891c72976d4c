"""The catalogue of classic mistakes, by topic. Checker, bug switches and tests use it."""

import importlib
import pkgutil

from ..checker.exercise import Mistake


def catalogue() -> set[Mistake]:
    """Every mistake that a module here names."""
    modules = (
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    )
    return {value for m in modules for value in vars(m).values() if isinstance(value, Mistake)}
