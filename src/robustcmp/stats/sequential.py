"""Levels for judging one estimate again and again while its data grow.

A running mean, looked at after every round, strays past a fixed bound far more often than at any
one look. So each look gets a wider bound, chosen such that all of them together are crossed with
the chance that was asked for. No bound depends on how many looks are taken in the end.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from robustcmp.model.measurements import Floats

MOST_LOOKS = 50
_WIDENING = 0.25  # standard errors for each e-fold of looks: most rows get only the first few
_FIRST_BOUNDS = np.arange(-1, 8.01, 0.25)  # in standard errors
_STEP = 0.2  # of the grid on which the running sum is followed
_NORMAL = NormalDist()
_TINY = 1e-300


def chance_at_look(overall: float, look: int) -> float:
    """The one-sided chance of error to allow at one look, for `overall` at all looks together."""
    first = np.interp(_score(overall), _overall_scores(), _FIRST_BOUNDS)
    return _tail(float(first) + _widening(look))


def overall_chance(at_look: float, look: int) -> float:
    """The inverse of `chance_at_look`: one look's one-sided p-value, corrected for all looks."""
    first = _score(at_look) - _widening(look)
    if first > _FIRST_BOUNDS[-1]:
        return _any_crossing_at_most(first)
    return _tail(float(np.interp(first, _FIRST_BOUNDS, _overall_scores())))


def _widening(look: int) -> float:
    return _WIDENING * math.log(look)


def _tail(score: float) -> float:
    return math.erfc(score / math.sqrt(2)) / 2


def _score(tail: float) -> float:
    return -_NORMAL.inv_cdf(min(max(tail, _TINY), 0.999))


def _any_crossing_at_most(first: float) -> float:
    return sum(_tail(first + _widening(look)) for look in range(1, MOST_LOOKS + 1))


@cache
def _overall_scores() -> Floats:
    return np.array([_score(_any_crossing(first)) for first in _FIRST_BOUNDS])


def _any_crossing(first: float) -> float:
    """The chance that a sum of standard normal steps ever passes its bound."""
    reach = 5 * math.sqrt(MOST_LOOKS)
    sums = np.arange(-reach, 2.5 * reach, _STEP)
    step = np.exp(-((np.arange(-50, 51) * _STEP) ** 2) / 2)
    step /= step.sum()
    mass = np.exp(-(sums**2) / 2)
    mass /= mass.sum()
    crossed = 0.0
    for look in range(1, MOST_LOOKS + 1):
        bound = (first + _widening(look)) * math.sqrt(look)
        beyond = mass * ((sums - bound) / _STEP + 0.5).clip(0, 1)
        crossed += float(beyond.sum())
        mass = np.convolve(mass - beyond, step, "same")
    return crossed
