"""A side's range of times, and how two ranges lie to each other."""

from typing import NamedTuple, Self

import numpy as np

from robustcmp.model.measurements import Floats
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Thresholds


class Range(NamedTuple):
    low: float
    centre: float
    high: float

    def scaled(self, factor: float) -> Self:
        return type(self)(self.low * factor, self.centre * factor, self.high * factor)


def over_smaller(value: float, base: float) -> float:
    """The change from `base` as a share of the smaller of the two, so a halving is -100%."""
    return (value - base) / min(value, base)


def least_and_quartiles(values: Floats) -> list[float]:
    """By NVBench's ranks: the nearest sample, with halves rounded up."""
    ranks = [(quarter * (len(values) - 1) + 2) // 4 for quarter in range(4)]
    return [float(value) for value in np.sort(values)[ranks]]


def range_of(values: Floats) -> Range:
    least, _, median, q3 = least_and_quartiles(values)
    return Range(least, median, q3)


def gap(ref: Range, cmp: Range, limits: Thresholds) -> Status | None:
    """FAST or SLOW, if the ranges lie clearly apart."""
    for status, lower, upper in (Status.FAST, cmp, ref), (Status.SLOW, ref, cmp):
        if upper.low > lower.high and over_smaller(upper.low, lower.high) >= limits.gap:
            return status
    return None


def disagreement(ref: Range, cmp: Range, limits: Thresholds) -> Reason | None:
    """The reason code, if the ranges are too unlike for SAME."""
    if abs(over_smaller(cmp.centre, ref.centre)) > limits.centre:
        return Reason.CENTERS_NOT_CLOSE
    shared = min(ref.high, cmp.high) - max(ref.low, cmp.low)
    narrower = min(ref.high - ref.low, cmp.high - cmp.low)
    overlap = max(shared, 0) / narrower if narrower else float(shared >= 0)
    return None if overlap >= limits.overlap else Reason.WEAK_INTERVAL_OVERLAP
