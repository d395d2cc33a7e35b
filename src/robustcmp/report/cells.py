"""The columns of each display, and a row's cells in them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from robustcmp import units
from robustcmp.report.text import markdown, shorten
from robustcmp.rows import Row, Side, Status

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
    cell: Callable[[Row], str]
    align: str = "right"


def status_cell(status: Status, color: bool) -> str:
    return f"\x1b[{_ANSI[status]}m{status}\x1b[39m" if color else f"{EMOJI[status]} {status}"


def change_with_interval(row: Row) -> str:
    """The estimate and its interval against the reference; a large change as a factor."""
    if row.change is None or not row.ref_time or not row.cmp_time:
        return ""
    low, high = row.change_low, row.change_high
    if not units.is_large(row.change):
        estimate = units.percent(row.change, "+.1f")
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
    is_tiny = row.reason == "within_margin_time" and row.difference is not None
    time = f"only {units.prefixed(abs(row.difference or 0), 's')}" if is_tiny else ""
    return "; ".join(filter(None, (change_with_interval(row), time, bandwidth(row))))


def _change_and_next_step(row: Row) -> str:
    if row.status is Status.UNKNOWN:
        return markdown(shorten(row.message, 100))
    return f"{_change(row)}; needs {markdown(row.remedy)}" if row.remedy else _change(row)


def _interval(time: float | None, side: Side) -> str:
    if time is None or side.low is None or side.high is None:
        return units.duration(time)
    unit, scale = units.time_unit(time)
    below, above = (side.low - time) * scale, (side.high - time) * scale
    return f"{time * scale:.3f} [{below:+.3f}, {above:+.3f}] {unit}"


def _low_centre_high(time: float | None, side: Side) -> str:
    if time is None or side.low is None or side.high is None:
        return units.duration(time)
    unit, scale = units.time_unit(time)
    return (
        f"[{' / '.join(f'{value * scale:7.3f}' for value in (side.low, time, side.high))}] {unit}"
    )


def _span(time: float | None, side: Side) -> str:
    if time is None or side.low is None or side.high is None:
        return units.MISSING
    return units.percent((side.high - side.low) / time)


def legacy_change(row: Row) -> float | None:
    return row.cmp.mean / row.ref.mean - 1 if row.ref.mean and row.cmp.mean else None


def _legacy_noise(side: Side) -> str:
    return "inf" if side.mean and side.mean_noise is None else units.percent(side.mean_noise, ".2f")


def _legacy_difference(row: Row) -> str:
    if not row.ref.mean or not row.cmp.mean:
        return units.MISSING
    difference = row.cmp.mean - row.ref.mean
    # Scripts expect a negative difference in microseconds, whatever its size.
    return units.duration(difference) if difference >= 0 else f"{difference * 1e6:.3f} us"


DISPLAYS: dict[str, Sequence[Column]] = {
    "intervals": (
        Column("Ref", lambda row: _interval(row.ref_time, row.ref)),
        Column("Cmp", lambda row: _interval(row.cmp_time, row.cmp)),
        Column("Change", _change_and_next_step, "left"),
    ),
    "simple": (
        Column("Ref", lambda row: units.duration(row.ref_time)),
        Column("Ref Span", lambda row: _span(row.ref_time, row.ref)),
        Column("Cmp", lambda row: units.duration(row.cmp_time)),
        Column("Cmp Span", lambda row: _span(row.cmp_time, row.cmp)),
        Column("%C Diff", lambda row: units.percent(row.change, "+.1f")),
        Column("Change", _change_and_next_step, "left"),
    ),
    "explain": (
        Column("Ref [Lo / Ce / Hi]", lambda row: _low_centre_high(row.ref_time, row.ref)),
        Column("Cmp [Lo / Ce / Hi]", lambda row: _low_centre_high(row.cmp_time, row.cmp)),
        Column("Ref Noise", lambda row: units.percent(row.ref.noise, ".2f")),
        Column("Cmp Noise", lambda row: units.percent(row.cmp.noise, ".2f")),
        Column("Reason", lambda row: markdown(row.message), "left"),
        Column("Change", _change, "left"),
    ),
    "legacy": (
        Column("Ref Time", lambda row: units.duration(row.ref.mean)),
        Column("Ref Noise", lambda row: _legacy_noise(row.ref)),
        Column("Cmp Time", lambda row: units.duration(row.cmp.mean)),
        Column("Cmp Noise", lambda row: _legacy_noise(row.cmp)),
        Column("Diff", _legacy_difference),
        Column("%Diff", lambda row: units.percent(legacy_change(row), ".2f")),
    ),
}
