"""Significance levels for interim analyses of one estimate while its data grow.

A running mean that is tested after every round crosses a fixed bound far more often than in any
one test. So each analysis gets a wider bound, such that the chance of crossing any of them is the
overall level. No bound depends on how many analyses there are in the end.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from robustcmp.model.measurements import Floats

MAX_ANALYSES = 50
# The bound widens by this many standard errors for each e-fold of analyses, as most rows get few.
_WIDENING = 0.25
_FIRST_BOUNDS = np.arange(-1, 8.01, 0.25)  # These are in standard errors.
_STEP = 0.2  # The running sum is followed on a grid of this spacing.
_NORMAL = NormalDist()
_TINY = 1e-300


def alpha_at_analysis(overall: float, analysis: int) -> float:
    """The one-sided level of one analysis, counted from 1, that keeps the `overall` level."""
    first = np.interp(_score(overall), _overall_scores(), _FIRST_BOUNDS)
    return _tail(float(first) + _widening(analysis))


def overall_p_value(p_value: float, analysis: int) -> float:
    """The inverse of `alpha_at_analysis`: a one-sided p-value, corrected for all analyses."""
    first = _score(p_value) - _widening(analysis)
    if first > _FIRST_BOUNDS[-1]:
        return _any_crossing_at_most(first)
    return _tail(float(np.interp(first, _FIRST_BOUNDS, _overall_scores())))


def _widening(analysis: int) -> float:
    return _WIDENING * math.log(analysis)


def _tail(score: float) -> float:
    return math.erfc(score / math.sqrt(2)) / 2


def _score(tail: float) -> float:
    return -_NORMAL.inv_cdf(min(max(tail, _TINY), 0.999))


def _any_crossing_at_most(first: float) -> float:
    return sum(_tail(first + _widening(analysis)) for analysis in range(1, MAX_ANALYSES + 1))


@cache
def _overall_scores() -> Floats:
    return np.array([_score(_any_crossing(first)) for first in _FIRST_BOUNDS])


def _any_crossing(first: float) -> float:
    """The chance that a sum of standard normal steps ever passes its bound."""
    reach = 5 * math.sqrt(MAX_ANALYSES)
    sums = np.arange(-reach, 2.5 * reach, _STEP)
    step = np.exp(-((np.arange(-50, 51) * _STEP) ** 2) / 2)
    step /= step.sum()
    mass = np.exp(-(sums**2) / 2)
    mass /= mass.sum()
    crossed = 0.0
    for analysis in range(1, MAX_ANALYSES + 1):
        bound = (first + _widening(analysis)) * math.sqrt(analysis)
        beyond = mass * ((sums - bound) / _STEP + 0.5).clip(0, 1)
        crossed += float(beyond.sum())
        mass = np.convolve(mass - beyond, step, "same")
    return crossed
