"""Lesson 12: a `delta` that remembers its writes, so that the lesson's loops can be replayed."""

import linecache
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple


class Write(NamedTuple):
    """One assignment to the array."""

    offset: int
    value: float
    function: str  # the name of the function that made it
    line: int
    code: str  # the text of that line, if Python still has it


class Tape(list[float]):
    """A list of numbers that notes every `tape[offset] = value`, and the code that did it."""

    def __init__(self, values: Iterable[float]) -> None:
        super().__init__(values)
        self.writes: list[Write] = []

    def __setitem__(self, offset: Any, value: Any) -> None:
        super().__setitem__(offset, value)
        caller = sys._getframe(1)
        function, line = caller.f_code, caller.f_lineno
        code = linecache.getline(function.co_filename, line).strip()
        every = range(len(self))
        for i in every[offset] if isinstance(offset, slice) else [every[offset]]:
            self.writes.append(Write(i, self[i], function.co_name, line, code))
