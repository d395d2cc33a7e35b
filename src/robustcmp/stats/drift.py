"""How far the level of the samples moves within one run."""

import math

import numpy as np

from robustcmp.model.measurements import Floats

BLOCK = 32  # The level is the mean of this many consecutive samples.
FEWEST_BLOCKS = 4  # A short run is cut into smaller blocks, to have this many.
CLIPPED_SHARE = 0.1  # Outliers are no movement, so this share of samples is clipped at each end.

_ONES = np.ones(BLOCK)


def drift(series: Floats, ordered: Floats) -> float:
    """The deviation among the means of blocks, beyond what independent samples would give.

    `ordered` is the series, sorted.
    """
    size = len(series)
    outer = int(CLIPPED_SHARE * size)
    clipped = np.minimum(np.maximum(series, ordered.item(outer)), ordered.item(-1 - outer))
    clipped -= np.add.reduce(clipped) / size
    length = max(1, min(BLOCK, size // FEWEST_BLOCKS))
    blocks = size // length
    sums = clipped[: blocks * length].reshape(blocks, length).dot(_ONES[:length])
    among_blocks = float(sums.dot(sums)) / ((blocks - 1) * length**2)
    by_chance = float(clipped.dot(clipped)) / (size * length)
    return math.sqrt(max(0.0, among_blocks - by_chance))
