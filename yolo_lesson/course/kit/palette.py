"""The course's colours, from Okabe and Ito's set, which is safe for colour-blind readers."""

from PIL import ImageColor

INK, MUTED, RULE, PANEL, PAPER = "#1b1f24", "#59636e", "#c9d1d9", "#f1f3f5", "#ffffff"
ORANGE, SKY, PINK, GREEN = "#E69F00", "#56B4E9", "#CC79A7", "#009E73"
BLUE, RED, YELLOW = "#0072B2", "#D55E00", "#F0E442"

FOCUS = YELLOW  # whatever the learner has picked
TRUTH = PAPER  # a labelled box on a photo

_ANCHORS = (ORANGE, SKY, PINK, GREEN, BLUE)


def anchor(a: int) -> str:
    """The colour of a head's anchor `a`, the same in every lesson."""
    return _ANCHORS[a % len(_ANCHORS)]


def tint(colour: str, strength: float = 0.35) -> str:
    """Mix a colour with white. At strength 1 it is unchanged."""
    channels = (round(255 + (c - 255) * strength) for c in ImageColor.getrgb(colour)[:3])
    return "#{:02x}{:02x}{:02x}".format(*channels)
