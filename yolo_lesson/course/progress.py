"""How far the learner has come, read from the reports that their saved notebooks hold."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..files import StrPath, read_text
from .checker.report import State, states_in
from .exercises import all_exercises

MAX_NOTEBOOK = 200_000_000  # bytes
_RANK = {"blank": 0, "wrong": 1, "right": 2}
_CALL = re.compile(
    r"(?P<alone>^[\w.]*)?"  # matches if the call starts its line, so that its report can be shown
    r"""\bcheck\(\s*(?:name\s*=\s*)?["'](?P<exercise>\w+)["']"""
    r"\s*,\s*(?:function\s*=\s*)?(?P<function>\w*)",
    re.MULTILINE,
)


class Check(NamedTuple):
    """One call of `yl.check` in a notebook."""

    exercise: str
    function: str  # the name of the function that it was given
    state: State  # what its saved report says; "blank" if there is none


# The lessons' own checks. The adapter is lesson 9's, and is no answer to lesson 7 even when mended.
DEMONSTRATIONS = {
    Check("anchor_pairs", "first_try", "wrong"),
    Check("predict_transform", "broadcast_transform", "right"),
    Check("predict_transform", "adapter", "wrong"),
    Check("predict_transform", "adapter", "right"),
}


@dataclass(frozen=True)
class Standing:
    """The learner's best result in one exercise."""

    exercise: str
    lesson: int
    state: State
    notebook: Path | None  # where to go on with it, if any notebook checks it


@dataclass(frozen=True)
class Progress:
    """A standing for every exercise, in the order of the course."""

    standings: list[Standing]
    unreadable: list[Path]

    @property
    def solved(self) -> list[str]:
        """The names of the exercises that have passed."""
        return [each.exercise for each in self.standings if each.state == "right"]

    @property
    def next_up(self) -> Standing | None:
        """The first open exercise from the furthest lesson begun; after those, the skipped ones."""
        furthest = max((each.lesson for each in self.standings if each.state != "blank"), default=0)
        still_open = [each for each in self.standings if each.state != "right"]
        return min(still_open, key=lambda each: each.lesson < furthest, default=None)


def read_progress(folder: StrPath = ".") -> Progress:
    """Read the notebooks in a folder, whatever they are called. Nothing in them is run."""
    checks, unreadable = {}, []
    for path in sorted(Path(folder).glob("[!.]*.ipynb"), key=lambda path: path.stem):
        try:
            checks[path] = [check for check in checks_in(path) if check not in DEMONSTRATIONS]
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            unreadable.append(path)  # any JSON at all can be in the file

    # Of two copies of a lesson, the learner is working in the one that has come further.
    work = {path: sum(_RANK[check.state] for check in checks[path]) for path in checks}
    standings = []
    for name, exercise in all_exercises().items():
        found = [(c.state, path) for path in checks for c in checks[path] if c.exercise == name]
        best = max(found, key=lambda pair: (_RANK[pair[0]], work[pair[1]]), default=None)
        standings.append(Standing(name, exercise.lesson, *(best or ("blank", None))))
    return Progress(standings, unreadable)


def checks_in(path: Path) -> list[Check]:
    """The checks in one notebook, from top to bottom."""
    cells = json.loads(read_text(path, MAX_NOTEBOOK))["cells"]
    return [check for cell in cells if cell["cell_type"] == "code" for check in _checks_of(cell)]


def _checks_of(cell: dict[str, Any]) -> Iterator[Check]:
    """Pair a cell's calls with its reports. A report that passed does not name its exercise."""
    calls = list(_CALL.finditer(re.sub("#.*", "", "".join(cell["source"]))))
    outputs = cell.get("outputs", [])
    states = [state for output in outputs for state in states_in(_text_of(output))]
    shown: dict[re.Match[str], State] = {}
    if len(calls) == len(states):
        shown = dict(zip(calls, states, strict=True))
    elif len(calls) == 1 and states:  # a loop
        shown = {calls[0]: max(states, key=_RANK.__getitem__)}
    elif calls and calls[-1]["alone"] is not None:  # a cell shows only the value of its last line
        values = (_text_of(each) for each in outputs if each["output_type"] == "execute_result")
        shown = dict(zip(calls[-1:], states_in("".join(values)), strict=False))
    for call in calls:
        yield Check(call["exercise"], call["function"], shown.get(call, "blank"))


def _text_of(output: dict[str, Any]) -> str:
    """What was printed, or the plain form of what was shown."""
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))
