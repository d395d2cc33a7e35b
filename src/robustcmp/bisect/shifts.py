"""What one measured row says of where a change lies."""

import math
from typing import NamedTuple

from robustcmp.model.rows import Row, Status


class Shift(NamedTuple):
    """A row's change and its interval as logarithms, which add up from commit to commit."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Row) -> "Shift":
        assert row.change is not None
        low, high = row.change_low, row.change_high
        return cls(
            math.log1p(row.change),
            -math.inf if low is None or low <= -1 else math.log1p(low),
            math.inf if high is None else math.log1p(high),
        )

    @property
    def uncertainty(self) -> float:
        return (self.high - self.low) / 2

    def allows(self, level: float) -> bool:
        return self.low <= level <= self.high

    def is_nearer(self, level: float, than: float) -> bool:
        return abs(self.value - level) < abs(self.value - than)


def has_changed(row: Row) -> bool:
    return row.status in (Status.FAST, Status.SLOW)


def is_timed(row: Row) -> bool:
    return row.change is not None and row.change > -1 and row.status is not Status.UNKNOWN


def level_of(row: Row) -> float:
    return Shift.of(row).value


def allows_both(row: Row, one: float, other: float) -> bool:
    shift = Shift.of(row)
    return shift.allows(one) and shift.allows(other)


def shows_most_of(row: Row, change: float) -> bool:
    shift = Shift.of(row)
    return shift.is_nearer(change, than=0) and not shift.allows(0)


def shows_little_of(row: Row, change: float) -> bool:
    shift = Shift.of(row)
    return shift.is_nearer(0, than=change) and not shift.allows(change)


def reaches(row: Row, change: float) -> bool:
    """Whether the row's interval extends as far as the change, in its direction."""
    shift = Shift.of(row)
    return shift.high >= change if change > 0 else shift.low <= change
