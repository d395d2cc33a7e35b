"""What a comparison found, row by row. Times are seconds, clocks Hz, changes fractions."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from robustcmp.model.measurements import Scalar
from robustcmp.model.reasons import Absence, Fault
from robustcmp.model.traces import Explanation
from robustcmp.support import units
from robustcmp.support.escaping import plain
from robustcmp.support.frozen import FrozenDict


class Status(StrEnum):
    """A verdict. Each member equals its label as a string."""

    FAST = "FAST"
    SLOW = "SLOW"
    SAME = "SAME"
    AMBG = "AMBG"
    UNKNOWN = "????"


class Sketch(NamedTuple):
    """A bounded picture of one side's samples."""

    quantiles: tuple[float, ...]  # These lie at evenly spaced ranks, from least to greatest.
    times: tuple[float, ...]  # These are evenly spaced samples, in the order measured.
    clocks: tuple[float, ...]  # These are their frequencies, if those are known.


class Origin(NamedTuple):
    """The files behind one side's first run."""

    result: Path
    times: str | None
    time_count: int | None
    frequencies: str | None
    frequency_count: int | None


_values_of = cache(lambda names: attrgetter(*names))


class _Record:
    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Rows come from worker processes, and the default for slots takes four times as long.
        return type(self), _values_of(self.__match_args__)(self)


@dataclass(frozen=True, slots=True)
class Side(_Record):
    """One side of a row, over all its runs. None is unknown."""

    device_name: str | None = None
    runs: int = 0
    samples: int | None = None
    low: float | None = None  # This and `high` bound the interval around this side's time.
    high: float | None = None
    noise: float | None = None  # It is relative to the time.
    mean: float | None = None  # The legacy verdict reads this, and its relative deviation.
    mean_noise: float | None = None
    clock: float | None = None
    bytes_per_second: float | None = None
    run_times: tuple[float, ...] = ()  # Each run has its own centre, in the order given.
    odd_runs: tuple[int, ...] = ()  # These indices into `run_times` mark the outliers.
    fault: Fault | None = None  # It says why this side has no time.
    skip_reason: str | None = None  # These are the benchmark's own words, if it skipped or threw.
    time_bound: float | None = None  # It was skipped for being shorter than this.
    # These two need `Request.sketches`. Neither is stored, nor part of the public interface.
    _origin: Origin | None = field(default=None, compare=False, repr=False)
    _sketch: Sketch | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Metric(_Record):
    """A measurement other than the time, on both sides. None is unknown."""

    unit: str  # Only "bytes", which is memory, is judged.
    ref: float | None
    cmp: float | None
    change: float | None  # It is cmp / ref - 1.
    status: str | None = None  # Memory is more, less, same or undecided.
    accepted: bool = False  # A policy accepts this growth, so it trips no gate.


_NO_AXES: FrozenDict[str, Any] = FrozenDict()
_NO_METRICS: FrozenDict[str, Metric] = FrozenDict()


@dataclass(frozen=True, slots=True, repr=False)
class Row(_Record):
    """The verdict on one state that both sides have. None is unknown."""

    file: str | None
    benchmark: str
    state: str
    axes: FrozenDict[str, Scalar]
    axis_labels: FrozenDict[str, str]
    occurrence: int  # It counts from 0 among states that share all of the above.
    ref_device: int | None
    cmp_device: int | None
    timing: str
    status: Status
    legacy_status: Status
    reason: str
    message: str
    remedy: str | None  # It says what would settle an AMBG row.
    ref_time: float | None
    cmp_time: float | None
    difference: float | None
    change: float | None  # It is cmp / ref - 1.
    change_low: float | None
    change_high: float | None
    margin: float | None  # It is the larger of the two margins, as a share of the smaller time.
    p_value: float | None  # The test is two-sided, against no change.
    ref: Side
    cmp: Side
    confirmed: bool = False  # A FAST or SLOW stands after correcting for the number of rows.
    same_bound: float | None = None  # A row is SAME if this size of change is within the margin.
    noise_source: str | None = None  # The noise was inferred, measured or learnt.
    shape: str | None = None  # It says how the distribution changed, apart from its centre.
    schedule: str | None = None  # `run` measured the two sides in_turn or as a duet.
    accepted: bool = False  # This slowdown or loss is accepted, so it trips no gate.
    policy_reason: str | None = None
    metrics: FrozenDict[str, Metric] = _NO_METRICS
    label: str | None = None  # Where reports were merged, this is the label of its own.
    # The logarithm of cmp / ref is tested against Student's t, with this scale and these degrees of
    # freedom. All states of a process have the shared part of the error in common.
    error: float | None = None
    dof: float | None = None
    shared_error: float | None = None
    # This slowdown of this row alone would trip the gate four times in five.
    detectable_change: float | None = None
    explanation: Explanation | None = None  # It is there if both sides have a trace.
    accept: float | None = None  # A policy accepts a slowdown of up to this size.

    @property
    def half_width(self) -> float:
        """Half the width of the interval of the logarithm of cmp / ref, or 0 if there is none."""
        if self.change_low is None or self.change_high is None:
            return 0.0
        return math.log(max(1 + self.change_high, 1e-16) / max(1 + self.change_low, 1e-16)) / 2

    @property
    def is_bounded(self) -> bool:
        """Whether one side's time is only an upper bound, which makes the change a lower one."""
        return self.change is not None and bool(self.ref.time_bound or self.cmp.time_bound)

    def __repr__(self) -> str:
        return f"<Row: {self._brief()}>"

    def _repr_html_(self) -> str:
        from html import escape

        lines = escape(self._brief()), escape(plain(self.message))
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        return '<p class="tex2jax_ignore mathjax_ignore"><b>{}</b><br/>{}</p>'.format(*lines)

    def _brief(self) -> str:
        times = f"{time_text(self.ref_time, self.ref)} → {time_text(self.cmp_time, self.cmp)}"
        verdict = ", ".join(filter(None, (self.status, change_text(self), times)))
        return plain(f"{self.benchmark} {self.state}".strip() + f": {verdict}")


def time_text(time: float | None, side: Side, unit_of: units.TimeUnit = units.time_unit) -> str:
    """A side's time or, if it was skipped for being too short, the limit that it lies under."""
    if side.time_bound:
        return f"under {units.duration(side.time_bound, unit_of)}"
    return units.duration(time, unit_of)


def change_text(row: Row) -> str:
    """The estimate with its interval, and a large change as a factor. Empty if there is none."""
    if row.change is None:
        return ""
    text = units.change_with_interval(row.change, row.change_low, row.change_high)
    return f"at least {text}" if row.is_bounded else text


@dataclass(frozen=True, slots=True, kw_only=True)
class Unmatched:
    """A state that only one side has."""

    side: str  # It is ref or cmp.
    file: str | None
    benchmark: str
    state: str
    device: int | None
    message: str
    lacks: Absence | None = None  # It says what the other side lacks.
    timed: bool = True  # It has a time on its own side.
    axes: FrozenDict[str, Scalar] = _NO_AXES
    axis_labels: FrozenDict[str, str] = _NO_AXES
    occurrence: int = 0
    device_name: str | None = None
    accepted: bool = False  # This loss is accepted, so it trips no gate.
    error: str | None = None  # A new program failed like this when `run` started it.

    @property
    def is_program(self) -> bool:
        """Whether it stands for a whole program, whose states are not known."""
        return not self.benchmark and not self.state
