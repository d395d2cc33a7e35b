"""An estimate whose error follows Student's t distribution, and that distribution itself.

Importing scipy for it would take longer than a whole comparison. `dof` is degrees of freedom.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

# Student's tails allow for noise that was underrated without limit, but no unchanged benchmark
# comes out three times slower. So the tails of a log ratio are never heavier than those of a
# normal distribution with this deviation and twice the estimate's own error.
WORST_NOISE = 0.2
_MOST_CONFIDENCE = math.nextafter(1, 0)


class Estimate(NamedTuple):
    value: float
    error: float  # This is the distribution's scale, which is less than its standard deviation.
    dof: float  # The fewer the degrees of freedom, the heavier the tails.

    def one_sided_width(self, confidence: float) -> float:
        """How far the truth stays from the value, in one direction, at this confidence."""
        by_student = self.error * quantile(confidence, _tabulated(self.dof))
        return min(by_student, self._worst_error() * quantile(confidence, math.inf))

    def half_width(self, confidence: float) -> float:
        """Half the width of the two-sided confidence interval."""
        return self.one_sided_width(min(0.5 + confidence / 2, _MOST_CONFIDENCE))

    def p_value(self) -> float:
        """The two-sided p-value against a true value of zero."""
        by_student = 2 * upper_tail(abs(self.value) / self.error, _tabulated(self.dof))
        return min(by_student, math.erfc(abs(self.value) / self._worst_error() / math.sqrt(2)))

    def _worst_error(self) -> float:
        return math.hypot(WORST_NOISE, 2 * self.error)


class Spread(NamedTuple):
    """Measured scatter among runs: a sum of squared deviations, with its degrees of freedom."""

    squares: float = 0.0
    dof: int = 0

    def plus(self, other: "Spread") -> "Spread":
        if not other.dof:
            return self
        return Spread(self.squares + other.squares, self.dof + other.dof)


NO_SPREAD = Spread()


def mean(values: Sequence[float]) -> float:
    """The sum is exact, so the order of the values cannot matter."""
    return math.fsum(values) / len(values)


def median(values: Sequence[float]) -> float:
    """The standard library has one too, but takes longer to import than a pair takes to judge."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2


def _tabulated(dof: float) -> float:
    """Rounding lets the rows of a suite share the quantiles, which are slow to compute."""
    return round(dof, 1 if dof < 10 else 0)


_MOST_DOF = 1e6  # With this many degrees of freedom the distribution is as good as normal.
_TOLERANCE = 1e-9
_MOST_STEPS = 2000
_LARGEST_SCORE = 1e100  # The square of a score must stay finite.


def upper_tail(score: float, dof: float) -> float:
    """The probability of a value above `score`, which is not negative."""
    return math.exp(_log_tail(min(score, _LARGEST_SCORE), min(dof, _MOST_DOF)))


@lru_cache(maxsize=2048)
def quantile(probability: float, dof: float) -> float:
    """The value that is not exceeded with this probability, which is at least a half."""
    dof = min(dof, _MOST_DOF)
    # Tukey's lambda distribution approximates the normal one, and a first correction follows.
    score: float = 4.91 * (probability**0.14 - (1 - probability) ** 0.14)
    if score < _TOLERANCE:
        return score
    score += (score**3 + score) / (4 * dof)
    wanted = math.log1p(-probability)
    # On logarithmic axes the tail is concave and nearly straight, which suits Newton's method.
    for _ in range(_MOST_STEPS):
        tail = _log_tail(score, dof)
        step = (tail - wanted) * math.exp(tail - _log_density(score, dof)) / score
        score *= math.exp(step)
        if step * step < _TOLERANCE:
            break
    return score


def _log_density(score: float, dof: float) -> float:
    height = math.lgamma((dof + 1) / 2) - math.lgamma(dof / 2)
    fall = (dof + 1) / 2 * math.log1p(score * score / dof)
    return height - math.log(dof * math.pi) / 2 - fall


def _log_tail(score: float, dof: float) -> float:
    """The tail is half an incomplete beta function, whose leading factor is score times density."""
    square, density = score * score, _log_density(score, dof)
    if square * (dof + 2) < 3 * dof:
        inner = _beta_fraction(0.5, dof / 2, square / (dof + square))
        return math.log(0.5 - score * math.exp(density) * inner)
    outer = _beta_fraction(dof / 2, 0.5, dof / (dof + square))
    return density + math.log(score * outer / dof)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function, by Lentz's method."""
    above, below = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = below
    for step in range(1, _MOST_STEPS):
        middle = a + 2 * step
        even = step * (b - step) * x / ((middle - 1) * middle)
        above, below = 1 + even / above, 1 / (1 + even * below)
        value *= above * below
        odd = -(a + step) * (a + b + step) * x / (middle * (middle + 1))
        above, below = 1 + odd / above, 1 / (1 + odd * below)
        value *= above * below
        if abs(above * below - 1) < _TOLERANCE:
            break
    return value
