"""Bounded stand-ins for many samples, to draw from."""

import numpy as np

from robustcmp.model.measurements import Floats

POINTS = 101


def thin(values: Floats) -> tuple[float, ...]:
    """At most POINTS evenly spaced values, the first and the last among them."""
    picks = np.linspace(0, len(values) - 1, min(len(values), POINTS)).round().astype(int)
    return tuple(values[picks].tolist())
