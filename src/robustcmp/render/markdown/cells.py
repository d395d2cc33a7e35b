"""The columns that displays are made of, and a row's cells in them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from robustcmp.model.reasons import REASONS, Reason
from robustcmp.model.rows import Row, Side, Status
from robustcmp.render.markdown import times
from robustcmp.rules.nvbench.ranges import over_smaller
from robustcmp.support import units
from robustcmp.support.escaping import markdown, shorten

EMOJI = {
    Status.FAST: "🟢",
    Status.SLOW: "🔴",
    Status.SAME: "🔵",
    Status.AMBG: "🤷",
    Status.UNKNOWN: "🟡",
}
_ANSI = {Status.FAST: 32, Status.SLOW: 31, Status.SAME: 34, Status.AMBG: 90, Status.UNKNOWN: 33}


class Column(NamedTuple):
    header: str
    cells: Callable[[Sequence[Row]], list[str]]  # all at once, as their padding is shared
    align: str = "right"


def status_cell(status: Status, color: bool) -> str:
    return f"\x1b[{_ANSI[status]}m{status}\x1b[39m" if color else f"{EMOJI[status]} {status}"


def change_with_interval(row: Row) -> str:
    """The estimate and its interval against the reference; a large change as a factor."""
    if row.change is None or not row.ref_time or not row.cmp_time:
        return ""
    low, high = row.change_low, row.change_high
    if not units.is_large(row.change):
        estimate = units.percent(row.change, "+z.1f")
        if low is None or high is None:
            return estimate
        return f"{estimate} [{units.percent(low, '+.1f')}, {units.percent(high, '+.1f')}]"
    estimate = units.factor(row.cmp_time / row.ref_time)
    if low is None or high is None or low <= -1:
        return estimate
    ends = (1 + low, 1 + high) if row.change > 0 else (1 / (1 + high), 1 / (1 + low))
    return f"{estimate} [{units.rounded(ends[0])}x, {units.rounded(ends[1])}x]"


def bandwidth(row: Row) -> str:
    ref, cmp = (units.prefixed(side.bytes_per_second, "B/s") for side in (row.ref, row.cmp))
    if units.MISSING in (ref, cmp):
        return ""
    number, unit = ref.split()
    return f"{number if cmp.endswith(f' {unit}') else ref} → {cmp}"


def _change(row: Row) -> str:
    # A few percent beside SAME would look like a mistake, without the time that excuses it.
    is_tiny = row.reason == Reason.WITHIN_MARGIN_TIME and row.difference is not None
    time = f"only {units.prefixed(abs(row.difference or 0), 's')}" if is_tiny else ""
    return "; ".join(filter(None, (change_with_interval(row), time, bandwidth(row))))


def _change_and_next_step(row: Row) -> str:
    if row.status is Status.UNKNOWN:
        return markdown(shorten(row.message, 100))
    return f"{_change(row)}; needs {markdown(row.remedy)}" if row.remedy else _change(row)


def _least_change(row: Row) -> str:
    """The width of the gap between the two ranges."""
    ref, cmp = row.ref, row.cmp
    if row.status is Status.SLOW and cmp.low and ref.high:
        return f">= {units.percent(over_smaller(cmp.low, ref.high), '+.1f')}"
    if row.status is Status.FAST and cmp.high and ref.low:
        return f"<= {units.percent(over_smaller(cmp.high, ref.low), '+.1f')}"
    return ""


def _centre_change(row: Row) -> str:
    change = over_smaller(row.cmp_time, row.ref_time) if row.ref_time and row.cmp_time else None
    return units.percent(change, "+.1f")


def _short_reason(row: Row) -> str:
    return (row.reason in REASONS and REASONS[row.reason].short) or markdown(row.reason)


def _span(time: float | None, side: Side) -> str:
    if time is None or side.low is None or side.high is None:
        return units.MISSING
    return units.percent((side.high - side.low) / time)


def legacy_change(row: Row) -> float | None:
    return row.cmp.mean / row.ref.mean - 1 if row.ref.mean and row.cmp.mean else None


def _recorded_noise(time: float | None, noise: float | None) -> str:
    """NVBench records an infinite noise for too few samples, which a row holds as None."""
    return "inf" if time and noise is None else units.percent(noise, ".2f")


def _legacy_difference(row: Row) -> str:
    if not row.ref.mean or not row.cmp.mean:
        return units.MISSING
    difference = row.cmp.mean - row.ref.mean
    # Scripts expect a negative difference in microseconds, whatever its size.
    return units.duration(difference) if difference >= 0 else f"{difference * 1e6:.3f} us"


def _each(cell: Callable[[Row], str]) -> Callable[[Sequence[Row]], list[str]]:
    return lambda rows: [cell(row) for row in rows]


def _ref_spans(rows: Sequence[Row]) -> list[times.Span]:
    return [(row.ref.low, row.ref_time, row.ref.high) for row in rows]


def _cmp_spans(rows: Sequence[Row]) -> list[times.Span]:
    return [(row.cmp.low, row.cmp_time, row.cmp.high) for row in rows]


TIMES_WITH_OFFSETS = (
    Column("Ref", lambda rows: times.with_offsets(_ref_spans(rows))),
    Column("Cmp", lambda rows: times.with_offsets(_cmp_spans(rows))),
)
TIMES_WITH_SPANS = (
    Column("Ref", _each(lambda row: units.duration(row.ref_time))),
    Column("Ref Span", _each(lambda row: _span(row.ref_time, row.ref))),
    Column("Cmp", _each(lambda row: units.duration(row.cmp_time))),
    Column("Cmp Span", _each(lambda row: _span(row.cmp_time, row.cmp))),
)
TIMES_WITH_ENDS = (
    Column("Ref [Lo / Ce / Hi]", lambda rows: times.with_ends(_ref_spans(rows))),
    Column("Cmp [Lo / Ce / Hi]", lambda rows: times.with_ends(_cmp_spans(rows))),
)
MEANS = (
    Column("Ref Time", _each(lambda row: units.duration(row.ref.mean))),
    Column("Ref Noise", _each(lambda row: _recorded_noise(row.ref.mean, row.ref.mean_noise))),
    Column("Cmp Time", _each(lambda row: units.duration(row.cmp.mean))),
    Column("Cmp Noise", _each(lambda row: _recorded_noise(row.cmp.mean, row.cmp.mean_noise))),
    Column("Diff", _each(_legacy_difference)),
    Column("%Diff", _each(lambda row: units.percent(legacy_change(row), ".2f"))),
)

ESTIMATE = Column("Change", _each(_change_and_next_step), "left")
ESTIMATE_IN_PERCENT = Column("%C Diff", _each(lambda row: units.percent(row.change, "+z.1f")))
ESTIMATE_EXPLAINED = (
    Column("Ref Noise", _each(lambda row: units.percent(row.ref.noise, ".2f"))),
    Column("Cmp Noise", _each(lambda row: units.percent(row.cmp.noise, ".2f"))),
    Column("Reason", _each(lambda row: markdown(row.message)), "left"),
    Column("Change", _each(_change), "left"),
)

GAP = Column("Change", _each(_least_change))
CENTRES_IN_PERCENT = Column("%C Diff", _each(_centre_change))
GAP_EXPLAINED = (
    Column("Ref Noise", _each(lambda row: _recorded_noise(row.ref_time, row.ref.noise))),
    Column("Cmp Noise", _each(lambda row: _recorded_noise(row.cmp_time, row.cmp.noise))),
    Column("Reason", _each(_short_reason), "left"),
    GAP,
)
