"""Series cut into segments with a line through each, and the noise that those lines leave."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from robustcmp.history.series.segments import Indices, Price, Ragged, ranges
from robustcmp.history.series.tables import LEAST_NOISE
from robustcmp.model.measurements import Floats

_FAR_LAG = 5  # Correlation at this distance shows a slow wander beneath the nightly scatter.
_MOST_CORRELATION = 0.95
# Correlation costs degrees of freedom. With fewer than these, no step would be large enough.
_LEAST_FREEDOM = 15


class Noise(NamedTuple):
    """Each series' noise about its levels."""

    deviation: Floats
    correlation: Floats  # between neighbours, in a first-order process that wanders as far
    freedom: Floats

    def variance_of_sum(self, rows: Indices, sizes: Indices) -> Floats:
        """The variance of a sum of consecutive values, for each value in it."""
        r = self.correlation[rows]
        factor = (1 + r) / (1 - r) - 2 * r * (1 - r**sizes) / (sizes * (1 - r) ** 2)
        variance: Floats = self.deviation[rows] ** 2 * factor
        return variance


@dataclass(frozen=True)
class Fit:
    series: Ragged
    cuts: Indices
    intercepts: Floats  # for each segment
    slopes: Floats  # for each segment; zero where it is level

    @classmethod
    def through(cls, series: Ragged, cuts: Indices, slope_price: Price) -> Self:
        mean, middle, slopes, _ = series.lines(cuts[:-1], cuts[1:])
        slopes *= series.slope_gain(cuts[:-1], cuts[1:], slope_price) > 0
        return cls(series, cuts, mean - slopes * middle, slopes)

    def at(self, segments: Indices, indices: Indices) -> Floats:
        """Where the lines of `segments` stand at the times of the values at `indices`."""
        return self.intercepts[segments] + self.slopes[segments] * self.series.times[indices]

    @cached_property
    def fitted(self) -> Floats:
        sizes = np.diff(self.cuts)
        return np.repeat(self.intercepts, sizes) + np.repeat(self.slopes, sizes) * self.series.times

    def noise(self) -> Noise:
        series, sizes = self.series, self.series.sizes
        residuals, rows = series.values - self.fitted, series.rows[self.cuts[:-1]]
        squares = series.total(residuals**2) + sizes * LEAST_NOISE**2
        coefficients = np.bincount(rows, 1.0 + (self.slopes != 0))
        # The place of each cut was fitted too.
        freedom = np.maximum(sizes - coefficients - (np.bincount(rows) - 1), 1)

        def correlation(lag: int) -> Floats:
            products = np.zeros(len(residuals))
            products[lag:] = residuals[lag:] * residuals[:-lag]
            firsts = series.bounds[:-1]
            products[ranges(firsts, firsts + np.minimum(sizes, lag))[0]] = 0
            return series.total(products) / squares

        near, far = correlation(1), correlation(_FAR_LAG)
        # Each fitted coefficient takes some of the correlation out of the residuals.
        bias = (1 + 2 * np.maximum(near, 0)) * coefficients / sizes
        near, far = _shown(near + bias, sizes), _shown(far + bias, sizes)
        decay = (far / np.maximum(near, 1e-9)) ** (1 / (_FAR_LAG - 1))
        decay = np.clip(decay, near, _MOST_CORRELATION)
        r = near / (near + 1 - decay)
        left = np.maximum(freedom * (1 - r**2) / (1 + r**2), np.minimum(freedom, _LEAST_FREEDOM))
        return Noise(np.sqrt(squares / freedom), r, left)


def _shown(correlations: Floats, sizes: Indices) -> Floats:
    """As much correlation as a series clearly shows, or as the typical series shows.

    The series share their nights, so that even their median is uncertain. Only the long ones
    count towards it, since a state that was just added has no correlation to show.
    """
    error = 1 / np.sqrt(sizes)
    typical = np.median(correlations[2 * sizes >= sizes.max()])
    shown: Floats = np.maximum(correlations - 2 * error, typical - error)
    return np.clip(shown, 0, _MOST_CORRELATION)
