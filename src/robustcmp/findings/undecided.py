"""What keeps a comparison from saying that it found no change, though nothing is confirmed.

It may say so only if nothing stands out beyond chance for this many rows, and if it could have
seen a change. Each function here takes all the rows that have a verdict.
"""

import math
from collections.abc import Collection, Sequence

from robustcmp.findings.confirmation import FAMILY_DOUBT_RATE, detectable, standing_out
from robustcmp.findings.names import Place
from robustcmp.findings.shifts import log_ratio
from robustcmp.findings.typical import typical_change
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Status
from robustcmp.stats.estimate import Estimate

EVIDENT_SLOWDOWN = 0.25  # A comparison is blind if most of its rows would not show this.
# However many rows there are, one needs another look if it moved by that much, or by this much
# where its own test says so.
_FAR = 0.15


def moved_rows(rows: Sequence[Row], sign: int, changed: Collection[Place]) -> list[Row]:
    """The rows that moved in this direction, by more than chance explains.

    The benchmarks that are known to have `changed` so are left out, as they need no second finding.
    """
    beyond = [
        row
        for row in rows
        if row.status is not Status.SAME and _leans(row, sign)
        if (row.file, row.benchmark) not in changed
    ]
    if beyond and not changed and _suite_moved(rows, sign):
        return beyond
    far = [row for row in beyond if _is_far(row.change or 0, row.p_value or 0)]
    return [*standing_out(beyond, len(rows)), *far]


def _leans(row: Row, sign: int) -> bool:
    """Whether a row's estimate lies beyond its margin, in this direction."""
    return sign * log_ratio(row.change or 0) > math.log1p(row.margin or 0)


def _suite_moved(rows: Sequence[Row], sign: int) -> bool:
    """Rows that are too noisy one by one may still show together that they all moved."""
    if not (typical := typical_change(rows)):
        return False
    is_clear = min(sign * typical.low, sign * typical.high) > 0
    return is_clear and sign * typical.change > min(row.margin or math.inf for row in rows)


def _is_far(change: float, p_value: float) -> bool:
    return abs(change) >= (_FAR if p_value <= FAMILY_DOUBT_RATE else EVIDENT_SLOWDOWN)


def reshaped_rows(rows: Sequence[Row]) -> list[Row]:
    """Small tails come and go between processes. One counts if it clearly moves the mean."""

    def moves_the_mean(row: Row) -> bool:
        if not (row.error and row.dof and row.ref.mean and row.cmp.mean):
            return True
        skew = log_ratio(row.cmp.mean / row.ref.mean - 1) - log_ratio(row.change or 0)
        p_value = Estimate(skew, row.error, row.dof).p_value()
        return p_value / 2 <= FAMILY_DOUBT_RATE / len(rows) or _is_far(math.expm1(skew), p_value)

    return [row for row in rows if has_new_shape(row) and moves_the_mean(row)]


def has_new_shape(row: Row) -> bool:
    return row.reason == Reason.SHAPE_CHANGED


def blind_rows(rows: Sequence[Row], told: Collection[int]) -> list[Row]:
    """The rows that would not show an evident slowdown, if they are the majority.

    `told` has the identities of the rows that did show something. A row that has no test, as under
    NVBench's rule, is taken to be blind if it is AMBG.
    """

    def is_blind(row: Row) -> bool:
        # A slowdown that a policy accepts trips no gate, but it does show.
        size = detectable(row, len(rows)) if row.accept else row.detectable_change
        return row.status is Status.AMBG if size is None else size > EVIDENT_SLOWDOWN

    blind = [row for row in rows if id(row) not in told and is_blind(row)]
    return blind if 2 * len(blind) > len(rows) else []
