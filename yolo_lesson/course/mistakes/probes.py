"""The mistakes in testing a head: in made-up raw maps, and in adapters for other people's code."""

from ..checker.exercise import Mistake

SIGMOID_OF_ZERO = Mistake(
    "sigmoid of 0 taken as 0",
    "The centres lie on the corners of their cells, but the sigmoid of 0 is 0.5: the middle.",
    9,
)
PROBE_AXES_SWAPPED = Mistake(
    "lit cell mirrored",
    "Row and column have changed places: a raw map is indexed `[image, channel, row, col]`.",
    9,
)
PROBE_NOT_DARK = Mistake(
    "other slots left at 0",
    "The other slots have a raw objectness of 0, which decodes to 0.5. Set it to -10.",
    9,
)
PROBE_ALL_DARK = Mistake(
    "every entry darkened",
    "Every entry is -10, but only objectness should be: boxes and classes stay at 0.",
    9,
)
SCORES_SCALED = Mistake(
    "stride on the scores",
    "The stride multiplies the whole row, but only the first four numbers are lengths.",
    9,
)
