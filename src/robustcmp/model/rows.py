"""What a comparison found, row by row. Times are seconds, clocks Hz, changes fractions."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from robustcmp.model.measurements import Scalar
from robustcmp.model.reasons import Absence, Fault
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

    quantiles: tuple[float, ...]  # at evenly spaced ranks, from the least to the greatest
    times: tuple[float, ...]  # evenly spaced samples, in the order measured
    clocks: tuple[float, ...]  # the frequencies of those samples; empty where unknown


class Origin(NamedTuple):
    """The files behind one side's first run."""

    result: Path
    times: str | None
    time_count: int | None
    frequencies: str | None
    frequency_count: int | None


@dataclass(frozen=True, slots=True)
class _Record:
    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Rows come from worker processes, and the default for slots takes four times as long.
        names: tuple[str, ...] = self.__match_args__
        return type(self), tuple([getattr(self, name) for name in names])


@dataclass(frozen=True, slots=True)
class Side(_Record):
    """One side of a row, over all its runs. None is unknown."""

    device_name: str | None = None
    runs: int = 0
    samples: int | None = None
    low: float | None = None  # the interval around this side's time
    high: float | None = None
    noise: float | None = None  # relative to the time
    mean: float | None = None  # with its relative deviation, what the legacy verdict reads
    mean_noise: float | None = None
    clock: float | None = None
    bytes_per_second: float | None = None
    run_times: tuple[float, ...] = ()  # each run's own centre, in the order given
    odd_runs: tuple[int, ...] = ()  # the places in `run_times` of runs that were disturbed
    fault: Fault | None = None  # why this side has no time
    # Only with `Request.sketches`. Neither is stored, nor part of the public interface.
    _origin: Origin | None = field(default=None, compare=False, repr=False)
    _sketch: Sketch | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Metric(_Record):
    """A measurement other than the time, on both sides. None is unknown."""

    unit: str  # "bytes" is memory, the one unit that is judged
    ref: float | None
    cmp: float | None
    change: float | None  # cmp / ref - 1
    status: str | None = None  # of memory: more, less, same or undecided
    accepted: bool = False  # a policy accepts this growth, so it trips no gate


_NO_METRICS: FrozenDict[str, Metric] = FrozenDict()


@dataclass(frozen=True, slots=True)
class Row(_Record):
    """The verdict on one state that both sides have. None is unknown."""

    file: str | None
    benchmark: str
    state: str
    axes: FrozenDict[str, Scalar]
    axis_labels: FrozenDict[str, str]
    occurrence: int  # counts from 0 among states that share all of the above
    ref_device: int | None
    cmp_device: int | None
    timing: str
    status: Status
    legacy_status: Status
    reason: str
    message: str
    remedy: str | None  # what would settle an AMBG row
    ref_time: float | None
    cmp_time: float | None
    difference: float | None
    change: float | None  # cmp / ref - 1
    change_low: float | None
    change_high: float | None
    margin: float | None  # the larger of the two margins, as a share of the smaller time
    p_value: float | None  # two-sided, against no change
    ref: Side
    cmp: Side
    confirmed: bool = False  # a FAST or SLOW that stands after correcting for the number of rows
    same_bound: float | None = None  # the size of change that was held against the margin for SAME
    noise_source: str | None = None  # inferred, measured or learnt
    shape: str | None = None  # how the distribution changed, apart from its centre
    schedule: str | None = None  # how `run` measured the two sides: in_turn or duet
    accepted: bool = False  # a policy accepts this slowdown, so it trips no gate
    policy_reason: str | None = None
    metrics: FrozenDict[str, Metric] = _NO_METRICS
    label: str | None = None  # that of its own report, where several were merged


@dataclass(frozen=True, slots=True, kw_only=True)
class Unmatched:
    """A state that only one side has."""

    side: str  # ref or cmp
    file: str | None
    benchmark: str
    state: str
    device: int | None
    message: str
    lacks: Absence | None = None  # what the other side lacks
    timed: bool = True  # whether it has a time on its own side
