"""The checker's answer to the learner."""

from dataclasses import dataclass
from html import escape
from typing import Literal

from ..kit.palette import GREEN, MUTED, RED
from .exercise import Mistake

_LOOKS = {"right": ("✓", GREEN), "wrong": ("✗", RED), "blank": ("○", MUTED)}


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of `yl.check`. In a notebook it shows itself."""

    state: Literal["right", "wrong", "blank"]
    sentences: tuple[str, ...]
    evidence: str = ""  # the smallest failing case, laid out for a fixed-width font
    mistakes: tuple[Mistake, ...] = ()  # those that were recognised

    @property
    def passed(self) -> bool:
        """Whether the answer is right."""
        return self.state == "right"

    @property
    def message(self) -> str:
        """The whole report as plain text."""
        return "\n\n".join(filter(None, ["\n".join(self.sentences), self.evidence]))

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        mark, colour = _LOOKS[self.state]
        lines = "<br>".join(map(_with_code, self.sentences))
        evidence = f'<pre style="margin-top: 8px">{escape(self.evidence)}</pre>' * bool(
            self.evidence
        )
        return (
            f'<div style="border-left: 4px solid {colour}; padding: 6px 12px; line-height: 1.5">'
            f"<b>{mark}</b> {lines}{evidence}</div>"
        )


def _with_code(sentence: str) -> str:
    """Escape a sentence, and set what stands between backticks as code."""
    parts = escape(sentence).split("`")
    return "".join(f"<code>{part}</code>" if i % 2 else part for i, part in enumerate(parts))
