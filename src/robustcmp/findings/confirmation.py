"""What a row shows, and what it could have shown, after allowing for the number of rows.

Among many rows, some pass any test by chance. So the level of a test is divided by the number of
rows, as Bonferroni does, and multiplied by the number that pass together, as Simes does. The rows
of one process err together, which Simes's test allows for. Multiplying or averaging their
evidence would confirm every disturbed run.

A comparison may say that it found no change only if no row passes a laxer test of the same kind,
none moved far, and most rows could have shown a slowdown.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

from robustcmp.findings.names import Place
from robustcmp.findings.shifts import log_ratio
from robustcmp.findings.typical import typical_change
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Status
from robustcmp.stats.estimate import Estimate

FAMILY_ALARM_RATE = 0.01  # This is the chance that unchanged code gets a confirmed row, each way.
FAMILY_DOUBT_RATE = 0.05  # And this is the chance that it gets a row that stands out.
_POWER = 0.8  # A change is detectable if it is confirmed this often.
_LARGEST_LOG_RATIO = 30.0  # This keeps a detectable change finite.
EVIDENT_SLOWDOWN = 0.25  # A comparison is blind if most of its rows would not show this.
# However many rows there are, one needs another look if it moved by that much, or by this much
# where its own test says so.
_FAR = 0.15

_FIELDS = Row.__match_args__
_VALUES_OF = attrgetter(*_FIELDS)
_CONFIRMED, _DETECTABLE = _FIELDS.index("confirmed"), _FIELDS.index("detectable_change")


class _ConfirmedRows(tuple[Row, ...]):
    """A report that is copied with the same rows need not confirm them again."""


def confirm(rows: Sequence[Row]) -> tuple[Row, ...]:
    """The rows with `confirmed` and `detectable_change` set, whatever those were before."""
    if isinstance(rows, _ConfirmedRows):
        return rows
    sizes = Counter([(row.file, row.benchmark) for row in rows if row.status is not Status.UNKNOWN])
    judged, confirmed = sizes.total(), set[int]()
    for status in Status.SLOW, Status.FAST:
        moved = [row for row in rows if row.status is status]
        # A time far beyond a bound has no p-value, and needs none.
        confirmed.update(id(row) for row in moved if row.is_bounded)
        for changed in _changed_benchmarks(moved, judged, FAMILY_ALARM_RATE):
            # Once a benchmark has changed, only its own rows are left to allow for.
            own = sizes[changed[0].file, changed[0].benchmark]
            confirmed.update(map(id, changed[: _passing(_one_sided(changed), own)]))
    return _ConfirmedRows(
        [_with(row, id(row) in confirmed, _detectable(row, judged)) for row in rows]
    )


def _standing_out(moved: Iterable[Row], judged: int) -> list[Row]:
    """Those of some rows, which moved in one direction, that chance would seldom give."""
    return [
        row
        for changed in _changed_benchmarks(moved, judged, FAMILY_DOUBT_RATE)
        for row in changed[: _passing(_one_sided(changed), judged, FAMILY_DOUBT_RATE) or 1]
    ]


def _passing(rising: Sequence[float], among: int, rate: float = FAMILY_ALARM_RATE) -> int:
    """The most p-values that pass together, where k of them each need a k times laxer level."""
    return max([k for k, p_value in enumerate(rising, 1) if p_value <= k * rate / among], default=0)


def _changed_benchmarks(moved: Iterable[Row], judged: int, rate: float) -> list[list[Row]]:
    """For each benchmark that passes, its rows among these, the clearest first.

    Rows lend each other evidence within their benchmark, and then benchmarks do.
    """
    benchmarks: dict[tuple[str | None, str], list[Row]] = {}
    for row in sorted([row for row in moved if row.p_value is not None], key=attrgetter("p_value")):
        benchmarks.setdefault((row.file, row.benchmark), []).append(row)

    def simes(rows: Sequence[Row]) -> float:
        return min(p_value / k for k, p_value in enumerate(_one_sided(rows), 1))

    clearest = sorted(benchmarks.values(), key=simes)
    return clearest[: _passing(list(map(simes, clearest)), judged, rate)]


def _one_sided(rows: Iterable[Row]) -> list[float]:
    return [(row.p_value or 0) / 2 for row in rows]


def _detectable(row: Row, judged: int) -> float | None:
    """The least slowdown of this row alone that would usually be confirmed, and not accepted.

    To be confirmed alone, a change must pass the margin, the interval and Bonferroni's level.
    """
    if not row.error or not row.dof or row.status is Status.UNKNOWN:
        return None
    noise = Estimate(0, row.error, row.dof)
    confirmable = noise.one_sided_width(1 - FAMILY_ALARM_RATE / judged)
    threshold = max(math.log1p(_tolerated(row)), row.half_width, confirmable)
    return math.expm1(min(threshold + noise.one_sided_width(_POWER), _LARGEST_LOG_RATIO))


def _tolerated(row: Row) -> float:
    return max(row.margin or 0, row.accept or 0)


def _with(row: Row, confirmed: bool, detectable_change: float | None) -> Row:
    """The row as `dataclasses.replace` would give it, in a third of the time."""
    if row.confirmed == confirmed and row.detectable_change == detectable_change:
        return row
    values = list(_VALUES_OF(row))
    values[_CONFIRMED], values[_DETECTABLE] = confirmed, detectable_change
    return Row(*values)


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
    return [*_standing_out(beyond, len(rows)), *far]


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

    return [row for row in rows if row.reason == Reason.SHAPE_CHANGED and moves_the_mean(row)]


def blind_rows(rows: Sequence[Row], told: Collection[int]) -> list[Row]:
    """The rows that would not show an evident slowdown, if they are the majority.

    `told` has the identities of the rows that did show something. A row that has no test, as under
    NVBench's rule, is taken to be blind if it is AMBG.
    """

    def is_blind(row: Row) -> bool:
        if row.detectable_change is None:
            return row.status is Status.AMBG
        # A wide margin or a policy may excuse a quarter. That is the user's choice, and no noise.
        return row.detectable_change > max(EVIDENT_SLOWDOWN, 2 * _tolerated(row))

    blind = [row for row in rows if id(row) not in told and is_blind(row)]
    return blind if 2 * len(blind) > len(rows) else []
