"""Detectors that are ready to use."""

from .darknet.network import Darknet
from .detect import Detector
from .files import CFG
from .labels import read_names

BUNDLED = "lesson-voc"


def load(name: str = BUNDLED) -> Detector:
    """Load a trained detector by name. The default comes with the course."""
    if name != BUNDLED:
        raise ValueError(f"There is no model called {name!r}. Choose from: {BUNDLED}.")
    net = Darknet(CFG / f"{name}.cfg")
    net.load_weights(CFG / f"{name}.weights")
    return Detector(net.eval(), read_names(CFG / f"{name}.names"))
