"""The interquartile mean, and its bootstrap."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats

_REPLICATES = 128
_RUN_REPLICATES = 4096
_EDGES = np.linspace(0.25, 0.75, 5)  # the quartiles, and three ranks between them
_SHARES = np.diff(_EDGES, prepend=0, append=1)[:, None]


def interquartile_mean(ordered: Floats) -> float:
    """The mean of the middle half of sorted samples; one astride a quartile counts in part."""
    size = len(ordered)
    whole, part = divmod(size, 4)
    middle = ordered[whole : size - whole]
    return (float(np.add.reduce(middle)) - (middle.item(0) + middle.item(-1)) * part / 4) / (
        size / 2
    )


def resample_centres(ordered: Floats, seed: int) -> Floats:
    """Bootstrap replicates of the interquartile mean of sorted samples.

    A sorted resample is the sample read at sorted uniform ranks. So only a few of those ranks are
    drawn, and the values between two of them are averaged from a running sum: the cost of a
    replicate does not grow with the number of samples.
    """
    index, fraction, weight = _resampled_ranks(len(ordered), seed)
    middle = ordered.item(len(ordered) // 2)
    centred = ordered - middle  # or the running sum would cancel digits
    area_below = centred.cumsum().take(index) - fraction * centred.take(index)
    replicates: Floats = np.add.reduce(area_below * weight) + middle
    return np.maximum(replicates, ordered.item(0))  # rounding must not make one negative


@lru_cache(maxsize=1024)
def _resampled_ranks(size: int, seed: int) -> tuple[NDArray[np.intp], Floats, Floats]:
    """These depend on the seed and the size alone, so no row depends on another or on its side."""
    # The gaps between sorted uniform ranks are gamma variates, here by Wilson and Hilferty's cube.
    shape = _SHARES * (size + 1)
    gaps = (
        shape * np.maximum(1 - 1 / (9 * shape) + _normal_draws(seed) / (3 * shape**0.5), 0.01) ** 3
    )
    ranks = gaps[:-1].cumsum(axis=0) * (size / gaps.sum(axis=0))
    index = np.minimum(ranks.astype(np.intp), size - 1)
    # The mean over the segments between ranks, written as one weight for each rank's running sum.
    per_segment = 1 / (np.maximum(ranks[1:] - ranks[:-1], 1e-6) * (len(_EDGES) - 1))
    weight = np.zeros_like(ranks)
    weight[1:] += per_segment
    weight[:-1] -= per_segment
    return index, index + 1 - ranks, weight


@lru_cache(maxsize=4)
def _normal_draws(seed: int) -> Floats:
    """Made exactly standard and uncorrelated, so that few replicates carry little chance error."""
    draw = Random(seed).gauss  # numpy.random takes longer to import than a pair takes to judge
    draws = np.array([[draw(0, 1) for _ in _SHARES] for _ in range(_REPLICATES)])
    orthonormal, _ = np.linalg.qr(draws - draws.mean(axis=0))
    standard: Floats = np.ascontiguousarray(orthonormal.T) * _REPLICATES**0.5
    return standard


def resample_runs(runs: Sequence[Floats], seed: int) -> Floats:
    """Replicates of the mean over runs: draw runs, then one of each run's own replicates."""
    table = np.stack(sorted(runs, key=np.mean))  # the order in which runs were given is no input
    replicates: Floats = table.take(_resampled_cells(*table.shape, seed)).mean(axis=0)
    return replicates


@lru_cache(maxsize=16)
def _resampled_cells(runs: int, replicates: int, seed: int) -> NDArray[np.int64]:
    rng = np.random.default_rng([seed, runs])
    return rng.integers(runs * replicates, size=(runs, _RUN_REPLICATES))


def stand_in_replicates(error: float) -> Floats:
    """Replicates around zero, for a centre whose samples are gone but whose error is known."""
    return np.tile([-min(error, 50.0), min(error, 50.0)], _REPLICATES // 2)
