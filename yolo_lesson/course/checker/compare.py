"""Whether two results are the same, and where they are not."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

TOLERANCE = 1e-4  # relative and absolute


def as_array(value: Any) -> np.ndarray | None:
    """A number, or a tensor, array or nested list of numbers, as an array. Otherwise None."""
    if isinstance(value, Tensor):
        return value.detach().cpu().to(torch.float64).numpy()
    if isinstance(value, Real | np.bool_ | np.ndarray):
        array = np.asarray(value)
        return array.astype(float) if array.dtype.kind in "biuf" else None
    if isinstance(value, list | tuple):
        parts = [part for part in map(as_array, value) if part is not None]
        if len(parts) == len(value) and len({part.shape for part in parts}) <= 1:
            return np.array(parts, dtype=float)
    return None


def differs(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Mark the numbers that differ by more than rounding. Whole numbers must match exactly."""
    close = np.isclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
    are_whole = (found == found.round()) & (expected == expected.round())
    return ~close | (are_whole & (found != expected))


def same(found: Any, expected: Any) -> bool:
    """Equal values in equal shapes. A list, an array and a tensor of the same numbers are equal."""
    a, b = as_array(found), as_array(expected)
    if a is not None and b is not None:
        return a.shape == b.shape and not _ends_far_apart(a, b) and not differs(a, b).any()
    if isinstance(found, Mapping) and isinstance(expected, Mapping):
        return found.keys() == expected.keys() and all(
            same(found[k], expected[k]) for k in expected
        )
    if isinstance(found, list | tuple) and isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(same, found, expected))
    return a is None and b is None and (found == expected) is True


def _ends_far_apart(a: np.ndarray, b: np.ndarray) -> bool:
    """A glance at the first and last numbers, which settles most comparisons with wrong code."""
    ends = ((a.item(i), b.item(i)) for i in (0, -1) if a.size)
    return any(abs(x - y) > TOLERANCE * (1 + abs(y)) for x, y in ends)


def first_difference(found: Any, expected: Any, path: str = "result") -> tuple[str, Any, Any]:
    """Go down through lists, tuples and dicts to the first part that differs, and name it."""
    keys: Sequence[Any] = []
    if isinstance(found, Mapping) and isinstance(expected, Mapping):
        keys = [*expected] if found.keys() == expected.keys() else []
    elif isinstance(found, list | tuple) and isinstance(expected, list | tuple):
        is_table = as_array(expected) is not None and not any(
            isinstance(x, Tensor) for x in expected
        )
        keys = range(len(expected)) if len(found) == len(expected) and not is_table else []
    for key in keys:
        if not same(found[key], expected[key]):
            return first_difference(found[key], expected[key], f"{path}[{key!r}]")
    return path, found, expected
