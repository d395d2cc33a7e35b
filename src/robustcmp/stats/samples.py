"""Statistics of one run's samples: the interquartile mean, its bootstrap, and their drift."""

import math
from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats

_REPLICATES = 128
_EDGES = np.linspace(0.25, 0.75, 5)  # These are the quartiles and three ranks between them.
_SHARES = np.diff(_EDGES, prepend=0, append=1)[:, None]


def interquartile_mean(ordered: Floats) -> float:
    """The mean of the middle half of sorted samples. One astride a quartile counts in part."""
    size = len(ordered)
    whole, part = divmod(size, 4)
    middle = ordered[whole : size - whole]
    return (float(np.add.reduce(middle)) - (middle.item(0) + middle.item(-1)) * part / 4) / (
        size / 2
    )


def standard_error(ordered: Floats, centre: float, seed: int) -> float:
    """The bootstrap's standard error of the interquartile mean of five or more sorted samples."""
    size = len(ordered)
    shifts = resample_centres(ordered, seed) - centre
    # A bootstrap of few samples is too narrow, much as a normal interval is beside Student's.
    return math.sqrt(shifts.dot(shifts) / _REPLICATES * (size + 1) / (size - 4))


def resample_centres(ordered: Floats, seed: int) -> Floats:
    """Bootstrap replicates of the interquartile mean of sorted samples.

    A sorted resample is the sample read at sorted uniform ranks. So only a few of those ranks are
    drawn, and the values between two of them are averaged from a running sum: the cost of a
    replicate does not grow with the number of samples.
    """
    index, fraction, weight = _resampled_ranks(len(ordered), seed)
    middle = ordered.item(len(ordered) // 2)
    centred = ordered - middle  # A running sum of the times themselves would lose digits.
    area_below = centred.cumsum().take(index) - fraction * centred.take(index)
    replicates: Floats = np.add.reduce(area_below * weight) + middle
    return replicates


@lru_cache(maxsize=1024)
def _resampled_ranks(size: int, seed: int) -> tuple[NDArray[np.intp], Floats, Floats]:
    """These depend on the seed and the size alone, so no row depends on another or on its side."""
    # The gaps between sorted uniform ranks are gamma variates. Wilson and Hilferty's approximation
    # makes each from the cube of a normal one.
    shape = _SHARES * (size + 1)
    gaps = (
        shape * np.maximum(1 - 1 / (9 * shape) + _normal_draws(seed) / (3 * shape**0.5), 0.01) ** 3
    )
    ranks = gaps[:-1].cumsum(axis=0) * (size / gaps.sum(axis=0))
    index = np.minimum(ranks.astype(np.intp), size - 1)
    # A segment's mean is the difference of the running sums at its ends, over its length. So the
    # mean of all segments gives each rank's running sum one weight.
    per_segment = 1 / (np.maximum(ranks[1:] - ranks[:-1], 1e-6) * (len(_EDGES) - 1))
    weight = np.zeros_like(ranks)
    weight[1:] += per_segment
    weight[:-1] -= per_segment
    return index, index + 1 - ranks, weight


@lru_cache(maxsize=4)
def _normal_draws(seed: int) -> Floats:
    """The draws are made exactly standard and uncorrelated, so that few replicates are enough."""
    draw = Random(seed).gauss  # Importing numpy.random takes longer than judging a pair.
    draws = np.array([[draw(0, 1) for _ in _SHARES] for _ in range(_REPLICATES)])
    orthonormal, _ = np.linalg.qr(draws - draws.mean(axis=0))
    standard: Floats = np.ascontiguousarray(orthonormal.T) * _REPLICATES**0.5
    return standard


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
