"""The interquartile mean, and its bootstrap."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from robustcmp.model import Floats

_REPLICATES = 256
_RUN_REPLICATES = 4096
_EDGES = np.linspace(0.25, 0.75, 7)  # the quartiles, and five ranks between them
_SHARES = np.diff(_EDGES, prepend=0, append=1)[:, None]


def interquartile_mean(ordered: Floats) -> float:
    """The mean of the middle half of sorted samples; one astride a quartile counts in part."""
    size = len(ordered)
    whole, part = divmod(size, 4)
    middle = ordered[whole : size - whole]
    return float((middle.sum() - (middle[0] + middle[-1]) * part / 4) / (size / 2))


def resample_centres(ordered: Floats, seed: int) -> Floats:
    """Bootstrap replicates of the interquartile mean of sorted samples.

    A sorted resample is the sample read at sorted uniform ranks. So only a few of those ranks are
    drawn, and the values between two of them are averaged from a running sum: the cost of a
    replicate does not grow with the number of samples.
    """
    index, fraction, weight = _resampled_ranks(len(ordered), seed)
    centred = ordered - ordered[len(ordered) // 2]
    area_below = centred.cumsum().take(index) - fraction * centred.take(index)
    replicates: Floats = (area_below * weight).sum(axis=0) + ordered[len(ordered) // 2]
    return replicates


@lru_cache(maxsize=1024)
def _resampled_ranks(size: int, seed: int) -> tuple[NDArray[np.int32], Floats, Floats]:
    # The draws depend on the seed and the size alone, so no row depends on another or on its side.
    gaps = np.random.default_rng([seed, size]).standard_gamma(
        _SHARES * (size + 1), (len(_SHARES), _REPLICATES)
    )
    ranks = gaps[:-1].cumsum(axis=0) * (size / gaps.sum(axis=0))
    index = np.minimum(ranks.astype(np.int32), size - 1)
    # The mean over the segments between ranks, written as one weight for each rank's running sum.
    per_segment = 1 / (np.maximum(ranks[1:] - ranks[:-1], 1e-6) * (len(_EDGES) - 1))
    weight = np.zeros_like(ranks)
    weight[1:] += per_segment
    weight[:-1] -= per_segment
    return index, index + 1 - ranks, weight


def resample_runs(runs: Sequence[Floats], seed: int) -> Floats:
    """Replicates of the mean over runs: draw runs, then one of each run's own replicates."""
    table = np.stack(sorted(runs, key=np.mean))  # the order in which runs were given is no input
    replicates: Floats = table.take(_resampled_cells(*table.shape, seed)).mean(axis=0)
    return replicates


@lru_cache(maxsize=16)
def _resampled_cells(runs: int, replicates: int, seed: int) -> NDArray[np.int64]:
    rng = np.random.default_rng([seed, runs])
    return rng.integers(runs * replicates, size=(runs, _RUN_REPLICATES))


def normal_centres(centre: float, error: float) -> Floats:
    """Stand-in replicates for a centre whose samples are gone, but whose error is known."""
    replicates: Floats = centre * np.exp(np.resize([-1, 1], _REPLICATES) * min(error / centre, 50))
    return replicates
