"""The columns that displays are made of, and a row's cells in them."""

from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from operator import attrgetter
from typing import NamedTuple

from robustcmp.compat import times
from robustcmp.compat.nvbench_rule import over_smaller
from robustcmp.model.reasons import REASONS, Reason
from robustcmp.model.rows import Metric, Row, Side, Status, change_text, time_text
from robustcmp.support import units
from robustcmp.support.escaping import markdown, shorten
from robustcmp.support.units import TimeUnit


class Detail(IntEnum):
    """What a table gives up to fit a width, in this order."""

    NOTHING = auto()
    BANDWIDTH = auto()
    SPREAD = auto()  # This is each side's own interval and noise.
    FIXED_AXES = auto()  # Axes with one value move above the table.
    SENTENCES = auto()  # Reasons move under their row, and advice goes.
    INTERVAL = auto()  # This is the interval of the change.
    TIMES = auto()


class Column(NamedTuple):
    header: str
    cells: Callable[[Sequence[Row]], list[str]]  # They are made at once, to share their padding.
    align: str = "right"
    holds: Detail | None = None  # Once this detail is given up, `briefer` takes the column's place.
    briefer: "Column | None" = None

    def without(self, dropped: Detail) -> "Column | None":
        """The column once this detail and all before it are given up."""
        if self.holds is None or dropped < self.holds:
            return self
        return self.briefer and self.briefer.without(dropped)


def bandwidth(row: Row) -> str:
    ref, cmp = (units.prefixed(side.bytes_per_second, "B/s") for side in (row.ref, row.cmp))
    if units.MISSING in (ref, cmp):
        return ""
    number, unit = ref.split()
    return f"{number if cmp.endswith(f' {unit}') else ref} → {cmp}"


def standing(row: Row) -> str:
    if row.accepted:
        return "accepted"
    if row.status is Status.SLOW or row.status is Status.FAST:
        return "confirmed" if row.confirmed else "unconfirmed"
    return ""


def _tiny_difference(row: Row) -> str:
    """A few percent beside SAME would look like a mistake, without the time that excuses it."""
    if row.reason != Reason.WITHIN_MARGIN_TIME or row.difference is None:
        return ""
    return f"only {units.prefixed(abs(row.difference), 's')}"


def _bare_change(row: Row) -> str:
    if row.change is None:
        return ""
    return "at least " * row.is_bounded + units.change_in_words(row.change)


def _policy_reason(row: Row) -> str:
    return markdown(shorten(row.policy_reason, 100)) if row.accepted and row.policy_reason else ""


def _next_step(row: Row) -> str:
    return f"needs {markdown(row.remedy)}" if row.remedy and not row.accepted else ""


def short_note(row: Row) -> str:
    """What a row cannot be understood without: why it has no time, or why it is accepted."""
    if row.status is Status.UNKNOWN:
        return markdown(shorten(row.message, 100))
    return _policy_reason(row)


def full_note(row: Row) -> str:
    return f"{markdown(row.message)} {_policy_reason(row)}".rstrip()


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


def _in_nvbench_units(time: float | None) -> str:
    return units.duration(time, units.nvbench_time_unit)


def _legacy_difference(row: Row) -> str:
    if not row.ref.mean or not row.cmp.mean:
        return units.MISSING
    difference = row.cmp.mean - row.ref.mean
    # Scripts expect a negative difference in microseconds, whatever its size.
    return _in_nvbench_units(difference) if difference >= 0 else f"{difference * 1e6:.3f} us"


def _each(cell: Callable[[Row], str]) -> Callable[[Sequence[Row]], list[str]]:
    return lambda rows: [cell(row) for row in rows]


def _change_column(*parts: tuple[Callable[[Row], str], Detail | None]) -> Column:
    """Each part comes with the detail that it is. The estimate itself always stays."""
    column = _phrases([_bare_change, *(part for part, detail in parts if not detail)])
    for held in sorted({*(detail for _, detail in parts if detail), Detail.INTERVAL}, reverse=True):
        kept = [part for part, detail in parts if not detail or detail >= held]
        column = _phrases([change_text, *kept])._replace(holds=held, briefer=column)
    return column


def _phrases(parts: Sequence[Callable[[Row], str]]) -> Column:
    return Column(
        "Change", _each(lambda row: "; ".join(filter(None, [part(row) for part in parts]))), "left"
    )


def _metric_change(metric: Metric) -> str:
    if metric.change is None:
        return "from 0" if metric.ref is not None and metric.cmp is not None else units.MISSING
    return units.percent(metric.change if abs(metric.change) >= 0.0005 else 0.0, "+.1f")


def metric_cells(metric: Metric) -> list[str]:
    """The cells under Ref, Cmp and Change."""
    return [
        *(units.amount(one, metric.unit) for one in (metric.ref, metric.cmp)),
        _metric_change(metric),
    ]


def metric_column(name: str) -> Column:
    """Its cells read as `0.95 → 0.9 (-5.3%)`."""

    def cell(row: Row) -> str:
        if not (metric := row.metrics.get(name)):
            return ""
        ref, cmp, change = metric_cells(metric)
        return f"{ref} → {cmp}" if metric.change is None else f"{ref} → {cmp} ({change})"

    return Column(markdown(name), _each(cell), "left")


class _SideOf(NamedTuple):
    title: str
    time: Callable[[Row], float | None]
    side: Callable[[Row], Side]

    def plain(self, unit_of: TimeUnit) -> Column:
        cells = _each(lambda row: time_text(self.time(row), self.side(row), unit_of))
        return Column(self.title, cells, holds=Detail.TIMES)

    def with_interval(self, suffix: str, write: times.Writer, unit_of: TimeUnit) -> Column:
        def cells(rows: Sequence[Row]) -> list[str]:
            sides = [(self.side(row), self.time(row)) for row in rows]
            written = write([(side.low, time, side.high) for side, time in sides], unit_of)
            return [
                time_text(time, side, unit_of) if side.time_bound else cell
                for cell, (side, time) in zip(written, sides, strict=True)
            ]

        return Column(self.title + suffix, cells, "right", Detail.SPREAD, self.plain(unit_of))

    def spread(self, suffix: str, cell: Callable[[float | None, Side], str]) -> Column:
        cells = _each(lambda row: cell(self.time(row), self.side(row)))
        return Column(self.title + suffix, cells, holds=Detail.SPREAD)

    def mean(self) -> Column:
        cells = _each(lambda row: _in_nvbench_units(self.side(row).mean))
        return Column(f"{self.title} Time", cells, holds=Detail.TIMES)


_SIDES = (
    _SideOf("Ref", attrgetter("ref_time"), attrgetter("ref")),
    _SideOf("Cmp", attrgetter("cmp_time"), attrgetter("cmp")),
)


def times_with_offsets(unit_of: TimeUnit) -> list[Column]:
    return [side.with_interval("", times.with_offsets, unit_of) for side in _SIDES]


def times_with_spans(unit_of: TimeUnit) -> list[Column]:
    return [each for side in _SIDES for each in (side.plain(unit_of), side.spread(" Span", _span))]


def times_with_ends(unit_of: TimeUnit) -> list[Column]:
    return [side.with_interval(" [Lo / Ce / Hi]", times.with_ends, unit_of) for side in _SIDES]


def _noises(cell: Callable[[float | None, Side], str]) -> list[Column]:
    return [side.spread(" Noise", cell) for side in _SIDES]


_REF_NOISE, _CMP_NOISE = _noises(lambda _, side: _recorded_noise(side.mean, side.mean_noise))
MEANS = (
    *(_SIDES[0].mean(), _REF_NOISE, _SIDES[1].mean(), _CMP_NOISE),
    Column("Diff", _each(_legacy_difference), holds=Detail.INTERVAL),
    Column("%Diff", _each(lambda row: units.percent(legacy_change(row), ".2f"))),
)

_QUALIFIERS = (standing, None), (_tiny_difference, Detail.SENTENCES)
ESTIMATE = _change_column(
    *_QUALIFIERS,
    (short_note, Detail.SENTENCES),
    (bandwidth, Detail.BANDWIDTH),
    (_next_step, Detail.SENTENCES),
)
ESTIMATE_IN_PERCENT = Column(
    "%C Diff", _each(lambda row: units.percent(row.change, "+z.1f")), holds=Detail.SPREAD
)
ESTIMATE_EXPLAINED = (
    *_noises(lambda _, side: units.percent(side.noise, ".2f")),
    Column("Reason", _each(full_note), "left", Detail.SENTENCES),
    _change_column(*_QUALIFIERS, (bandwidth, Detail.BANDWIDTH)),
)

GAP = Column("Change", _each(_least_change))
CENTRES_IN_PERCENT = Column("%C Diff", _each(_centre_change))
GAP_EXPLAINED = (
    *_noises(lambda time, side: _recorded_noise(time, side.noise)),
    Column("Reason", _each(_short_reason), "left"),
    GAP,
)
