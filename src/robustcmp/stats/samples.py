"""Statistics of runs' samples: the interquartile mean, its bootstrap, and the drift.

Many runs are handled at once, end to end in one array, since a call to numpy costs more than the
few hundred samples of one run do. No run's result depends on the others, even in its last digit.
"""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats

BLOCK = 32  # The level of a run is the mean of this many consecutive samples.
FEWEST_BLOCKS = 4  # A short run is cut into smaller blocks, to have this many.
CLIPPED_SHARE = 0.1  # Outliers are no movement, so this share of samples is clipped at each end.

_REPLICATES = 64
_EDGES = np.linspace(0.25, 0.75, 5)  # These are the quartiles and three ranks between them.
_SHARES = np.diff(_EDGES, prepend=0, append=1)[:, None, None]


class SampleBatch:
    """The samples of one or more runs, each in the order measured. Results have one entry a run."""

    def __init__(self, runs: Sequence[Floats]) -> None:
        self.sizes = np.array([len(run) for run in runs])
        self._starts = self.sizes.cumsum() - self.sizes
        self._series = np.concatenate(runs)
        self._ordered, self._sums = self._series.copy(), np.empty_like(self._series)
        self.ordered: list[Floats] = []
        for start, size in zip(self._starts.tolist(), self.sizes.tolist(), strict=True):
            own = self._ordered[start : start + size]
            own.sort()
            np.add.accumulate(own, out=self._sums[start : start + size])
            self.ordered.append(own)

    def inner_range(self, outer: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The least and the greatest sample, once so many are left out at each end."""
        ends = self._starts + outer, self._starts + self.sizes - 1 - outer
        return self._ordered[ends[0]], self._ordered[ends[1]]

    def interquartile_means(self) -> Floats:
        """The mean of the middle half. A sample astride a quartile counts in part."""
        areas = self._area_below(np.array([[0.25], [0.75]]) * self.sizes)
        # The running sum's rounding must not move the mean of equal samples.
        means: Floats = (areas[1] - areas[0]) / (self.sizes / 2)
        return means.clip(*self.inner_range(self.sizes // 4))

    def standard_errors(self, seed: int) -> Floats:
        """The bootstrap's standard error of the interquartile mean, for five samples or more."""
        shifts = (self.resampled_means(seed) - self.interquartile_means()).T.copy()
        # A bootstrap of few samples is too narrow, much as a normal interval is beside Student's.
        widening = (self.sizes + 1) / (self.sizes - 4)
        errors: Floats = np.sqrt(np.add.reduce(shifts * shifts, axis=1) / _REPLICATES * widening)
        return errors

    def resampled_means(self, seed: int) -> Floats:
        """Bootstrap replicates of the interquartile mean, with a column for each run.

        A sorted resample is the sample read at sorted uniform ranks. So only a few of those ranks
        are drawn, and the values between two of them are averaged from the running sum: the cost of
        a replicate does not grow with the number of samples.
        """
        # The gaps between sorted uniform ranks are gamma variates. Wilson and Hilferty's
        # approximation makes each from the cube of a normal one.
        shape = _SHARES * (self.sizes + 1)
        roots = np.maximum(1 - 1 / (9 * shape) + _normal_draws(seed) / (3 * np.sqrt(shape)), 0.01)
        ranks = shape * roots * roots * roots
        for edge in range(1, len(ranks)):
            ranks[edge] += ranks[edge - 1]
        ranks = ranks[:-1] * (self.sizes / ranks[-1])
        areas = self._area_below(ranks)
        means = (areas[1:] - areas[:-1]) / (ranks[1:] - ranks[:-1])
        replicates: Floats = sum(means[1:], means[0]) / len(means)
        return replicates

    def drifts(self) -> Floats:
        """The deviation among the means of blocks, beyond what independent samples would give."""
        sizes, starts = self.sizes, self._starts
        low, high = self.inner_range((CLIPPED_SHARE * sizes).astype(np.intp))
        clipped = np.minimum(np.maximum(self._series, low.repeat(sizes)), high.repeat(sizes))
        clipped -= (np.add.reduceat(clipped, starts) / sizes).repeat(sizes)
        length = np.clip(sizes // FEWEST_BLOCKS, 1, BLOCK)
        whole, begun = sizes // length, -(-sizes // length)
        firsts = begun.cumsum() - begun
        number = np.arange(begun.sum()) - firsts.repeat(begun)
        sums = np.add.reduceat(clipped, starts.repeat(begun) + number * length.repeat(begun))
        sums *= number < whole.repeat(begun)  # A run's last few samples may fill no block.
        among_blocks = np.add.reduceat(sums * sums, firsts) / ((whole - 1) * length**2)
        by_chance = np.add.reduceat(clipped * clipped, starts) / (sizes * length)
        drifts: Floats = np.sqrt(np.maximum(among_blocks - by_chance, 0))
        return drifts

    def _area_below(self, ranks: Floats) -> Floats:
        """The sum of the sorted samples up to ranks that need not be whole."""
        whole = np.minimum(ranks.astype(np.intp), self.sizes - 1)
        index = whole + self._starts
        areas: Floats = self._sums.take(index) - (whole + 1 - ranks) * self._ordered.take(index)
        return areas


@lru_cache(maxsize=4)
def _normal_draws(seed: int) -> Floats:
    """The draws are made exactly standard and uncorrelated, so that few replicates are enough."""
    draw = Random(seed).gauss  # Importing numpy.random takes longer than judging a pair.
    draws = np.array([[draw(0, 1) for _ in _SHARES] for _ in range(_REPLICATES)])
    orthonormal, _ = np.linalg.qr(draws - draws.mean(axis=0))
    standard: Floats = np.ascontiguousarray(orthonormal.T)[:, :, None] * _REPLICATES**0.5
    return standard
