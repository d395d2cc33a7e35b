"""One change for a whole report, in which precise rows count for more than noisy ones."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from robustcmp.model.rows import Row, Status

# Rows that are more precise than this weigh about alike, or the steadiest would be the only one.
_PRECISE_ENOUGH = 0.01


class TypicalChange(NamedTuple):
    change: float
    low: float
    high: float


def typical_change(rows: Iterable[Row]) -> TypicalChange | None:
    """The weighted geometric mean of the changes, and of the two ends of their intervals.

    The rows of one process can err together, so the interval does not narrow with their number.
    """
    total = centre = below = above = 0.0
    for row in rows:
        change, low, high = row.change, row.change_low, row.change_high
        if change is None or low is None or high is None or row.status is Status.UNKNOWN:
            continue
        if min(change, low, high) > -1:
            low, high = math.log1p(low), math.log1p(high)
            weight = 1 / (((high - low) / 2) ** 2 + _PRECISE_ENOUGH**2)
            total += weight
            centre += weight * math.log1p(change)
            below += weight * low
            above += weight * high
    if not total:
        return None
    return TypicalChange(*(math.expm1(part / total) for part in (centre, below, above)))
