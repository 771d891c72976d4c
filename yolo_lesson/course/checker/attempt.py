"""Calling a function on one case, and noting all that happened."""

import copy
import io
import sysconfig
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .compare import same
from .exercise import Case, Function

_NOT_THE_LEARNERS = (
    str(Path(__file__).parents[2]),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
)


@dataclass(frozen=True)
class Attempt:
    """One call."""

    case: Case
    used: Case  # the copy of the case that the function was given
    value: Any
    error: Exception | None
    printed: str

    @classmethod
    def of(cls, function: Function, case: Case) -> "Attempt":
        """Call the function on a copy of the case."""
        used, value, error = copy.deepcopy(case), None, None
        with redirect_stdout(io.StringIO()) as printed:
            try:
                value = function(*used)
            except Exception as caught:  # any fault in the answer is a result to report
                error = caught
        return cls(case, used, value, error, printed.getvalue())

    def is_like(self, other: "Attempt") -> bool:
        """Whether both gave the same value, or raised the same error."""
        if self.error or other.error:
            return repr(self.error) == repr(other.error)
        return same(self.value, other.value)

    @property
    def is_blank(self) -> bool:
        """Whether the function looks unwritten."""
        if self.error:
            return isinstance(self.error, NotImplementedError)
        return self.value is None or self.value is ...

    @property
    def changed(self) -> list[int]:
        """The positions of the arguments that the function changed."""
        return [
            i for i, pair in enumerate(zip(self.used, self.case, strict=True)) if not same(*pair)
        ]

    @property
    def crash(self) -> str:
        """The error, and the learner's own line that led to it."""
        assert self.error is not None
        frames = traceback.extract_tb(self.error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_LEARNERS)]
        place = (
            f"Line {theirs[-1].lineno}, in {theirs[-1].name}:  {theirs[-1].line}\n"
            if theirs
            else ""
        )
        return f"{place}{type(self.error).__name__}: {self.error}"
