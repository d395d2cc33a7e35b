"""An estimate whose error follows Student's t distribution, and the scatter behind it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from robustcmp.stats import student


class Estimate(NamedTuple):
    value: float
    error: float  # The scale of the distribution, which is less than its standard deviation.
    freedom: float  # The fewer the degrees of freedom, the heavier the tails.

    def one_sided_width(self, confidence: float) -> float:
        """How far the truth stays from the value, in one direction, at this confidence."""
        return self.error * student.quantile(confidence, _tabulated(self.freedom))

    def half_width(self, confidence: float) -> float:
        """Half the width of the two-sided confidence interval."""
        return self.one_sided_width(min(0.5 + confidence / 2, math.nextafter(1, 0)))

    def p_value(self) -> float:
        """The two-sided p-value against a true value of zero."""
        return 2 * student.upper_tail(abs(self.value) / self.error, _tabulated(self.freedom))


class Spread(NamedTuple):
    """Measured scatter among runs: a sum of squared deviations, with its degrees of freedom."""

    squares: float = 0.0
    freedom: int = 0

    def plus(self, other: "Spread") -> "Spread":
        if not other.freedom:
            return self
        return Spread(self.squares + other.squares, self.freedom + other.freedom)


NO_SPREAD = Spread()


def mean(values: Sequence[float]) -> float:
    """The sum is exact, so the order of the values cannot matter."""
    return math.fsum(values) / len(values)


def median(values: Sequence[float]) -> float:
    """The standard library has one too, but takes longer to import than a pair takes to judge."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def _tabulated(freedom: float) -> float:
    """Rounding lets the rows of a suite share the quantiles, which are slow to compute."""
    return round(freedom, 1 if freedom < 6 else 0)
