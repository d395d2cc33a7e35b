"""What a history found. Times are seconds, changes fractions, and points are indices."""

from dataclasses import dataclass, field, fields
from typing import Any

from robustcmp.model.measurements import Floats, Scalar
from robustcmp.model.points import Point
from robustcmp.model.settings import Settings
from robustcmp.support.frozen import FrozenDict

FEWEST_POINTS = 5  # Fewer show too little of the noise to confirm a change.


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """One quantity of one state on one GPU model."""

    file: str
    benchmark: str
    state: str  # without the device's id, which may differ from night to night
    axes: FrozenDict[str, Scalar]
    axis_labels: FrozenDict[str, str]
    occurrence: int = 0
    device: str | None = None  # the GPU model; None for a CPU-only benchmark
    metric: str | None = None  # None for the time; else the name of a count of bytes

    def names(self) -> dict[str, Any]:
        """The fields of a Subject alone, to make another record of the same subject from."""
        return {name: getattr(self, name) for name in _SUBJECT_FIELDS}

    @property
    def title(self) -> str:
        repeat = f"#{self.occurrence + 1}" if self.occurrence else ""
        return " ".join(filter(None, (self.benchmark, self.state, repeat, self.metric)))


_SUBJECT_FIELDS = [part.name for part in fields(Subject)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Series(Subject):
    """A subject at every point. Both arrays are read-only, with NaN where a point has none."""

    values: Floats = field(compare=False, repr=False)  # as measured
    levels: Floats = field(compare=False, repr=False)  # as fitted, with each machine's offset
    noise: float | None  # one deviation about the level, relative to it; None with too few points
    margin: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Subject):
    """A move of one series' level."""

    series: int
    kind: str  # step or drift
    point: int  # the first at the new level; for a drift, the first that has moved
    # The move happened after `from_point` and by `to_point`. For a step they are neighbours,
    # unless points are missing or disturbed, or noise leaves its place open.
    from_point: int
    to_point: int
    from_commit: str | None
    to_commit: str | None
    before: float  # the levels on either side
    after: float
    change: float  # after / before - 1
    change_low: float
    change_high: float
    undone: bool = False  # the series has since come back to the level before
    undoes: bool = False  # this is the move by which it came back
    accepted: bool = False  # a policy accepts this growth, so it trips no gate
    policy_reason: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Breakage(Subject):
    """A state that once had a time, and throws in its newest point."""

    series: int
    point: int  # the first of the points since its last time at which it threw
    from_commit: str | None
    to_commit: str | None
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Disturbance:
    """A point at which most series jumped, and came back. It is left out of every series."""

    point: int
    share: float  # of the series
    change: float  # their median


@dataclass(frozen=True, slots=True, kw_only=True)
class SetupChange:
    """A point from which something other than the code is new."""

    point: int
    kind: str  # machine, device or version
    before: str
    after: str
    changes: tuple[Change, ...] = ()  # the steps that came with it, which are no regressions


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """A finding: the steps that share a point, or the drifts that share a stretch."""

    kind: str  # step or drift
    point: int
    from_point: int
    to_point: int
    from_commit: str | None
    to_commit: str | None
    changes: tuple[int, ...]  # places in `Timeline.changes`
    descriptions: tuple[str, ...]  # plain text, worst first, as "sum, T=I8: +25% (8 of 8 rows)"
    undone: bool  # all its changes were
    bisect: str | None  # the shell command that finds the commit


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The plain data of a history, as renderers and stored formats take it."""

    points: tuple[Point, ...]
    series: tuple[Series, ...]
    changes: tuple[Change, ...] = ()  # in order of their points
    findings: tuple[Event, ...] = ()  # the newest first
    unconfirmed: tuple[Change, ...] = ()  # jumps that only the newest point shows
    disturbed: tuple[Disturbance, ...] = ()
    setup_changes: tuple[SetupChange, ...] = ()
    broken: tuple[Breakage, ...] = ()
    missing: tuple[int, ...] = ()  # the series that the newest point lacks, and the last one had
    ignored: int = 0  # series that policies left out
    recent: int | None = None  # how many of the newest points the answer covers; None for all
    settings: Settings = field(default_factory=Settings)
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # files that could not be read
