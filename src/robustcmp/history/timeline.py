"""What a history found. Times are seconds, changes are fractions, and points are indices."""

from dataclasses import dataclass, field, fields
from typing import Any

from robustcmp.findings.finding import Kind, Tally
from robustcmp.history.advice import Advice
from robustcmp.model.measurements import Floats, Scalar
from robustcmp.model.points import Point
from robustcmp.model.settings import Settings
from robustcmp.support.frozen import FrozenDict

POINTS_TO_HOLD = 5  # A series holds a level once this many undisturbed points show it.
POINTS_TO_MATURE = 2 * POINTS_TO_HOLD  # With fewer, a series is too young to have held two levels.


@dataclass(frozen=True, slots=True, kw_only=True)
class SeriesName:
    """One quantity of one state on one GPU model."""

    file: str
    benchmark: str
    state: str  # It lacks the device's id, which may differ from night to night.
    axes: FrozenDict[str, Scalar]
    axis_labels: FrozenDict[str, str]
    occurrence: int = 0
    device: str | None = None  # This is the GPU model, and None for a CPU-only benchmark.
    metric: str | None = None  # This names a count of bytes, and is None for the time.

    def names(self) -> dict[str, Any]:
        """The fields of the name alone, to make another record of the same series from."""
        return {name: getattr(self, name) for name in _NAME_FIELDS}

    @property
    def title(self) -> str:
        repeat = f"#{self.occurrence + 1}" if self.occurrence else ""
        return " ".join(filter(None, (self.benchmark, self.state, repeat, self.metric)))


_NAME_FIELDS = [part.name for part in fields(SeriesName)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Series(SeriesName):
    """Its value at every point. Both arrays are read-only, with NaN where a point has none."""

    values: Floats = field(compare=False, repr=False)
    levels: Floats = field(compare=False, repr=False)  # These include each machine's offset.
    noise: float | None  # This is the relative deviation of late, or None with too few points.
    margin: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(SeriesName):
    """A move of one series' level."""

    series: int
    kind: str  # It is a step or a drift.
    point: int  # This is the first point at the new level, or the first of a drift.
    # The move happened after `from_point` and by `to_point`. For a step they are neighbours,
    # unless points are missing or disturbed, or noise leaves its location open.
    from_point: int
    to_point: int
    from_commit: str | None
    to_commit: str | None
    before: float
    after: float
    change: float  # This is after / before - 1.
    change_low: float
    change_high: float
    machine: str | None = None  # It is named if another machine did not move with it.
    undone: bool = False  # The series has since come back to the level before.
    undoes: bool = False  # This is the move by which it came back.
    accepted: bool = False  # A note or a policy accepts this growth.
    policy_reason: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Regression(SeriesName):
    """A series that is worse now than it should be. It stays open until it is fixed or accepted."""

    series: int
    kind: Kind  # It is broken, slower, memory, missing or untimed.
    point: int  # It arose here, or last grew.
    is_new: bool = False
    machine: str | None = None  # The machines that have it are named if others do not.
    # The gap lies between the best level held and the present one. A loss has none.
    before: float | None = None
    after: float | None = None
    change: float | None = None
    change_low: float | None = None
    change_high: float | None = None
    step: Change | None = None  # This is the latest rise if it is new, and else the largest.
    seen_once: bool = False  # Only one point shows that step.
    coincidence: str | None = None  # A new set-up came with that step, and cannot explain it.
    message: str | None = None  # This is what a lost state threw, or why it was skipped.
    # The step or the loss came after the first commit, and by the second.
    from_commit: str | None = None
    to_commit: str | None = None
    # These are shell commands, and the options that would join a lost series to its new name.
    bisect: str | None = None
    accept: str | None = None
    rename: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    """What someone said about a point."""

    point: int
    text: str
    accepts: bool = False  # The changes and losses up to that point are the new normal.
    series: tuple[int, ...] | None = None  # None stands for every series.
    machine: str | None = None  # None stands for every machine.


@dataclass(frozen=True, slots=True, kw_only=True)
class DisturbedPoint:
    """A point at which most series jumped, and came back. It is left out of every series."""

    point: int
    share: float  # This share of the series jumped,
    change: float  # and this is their median.


@dataclass(frozen=True, slots=True, kw_only=True)
class SetupChange:
    """A point from which something other than the code is new."""

    point: int
    kind: str  # It is machine, device or version.
    before: str
    after: str
    changes: tuple[Change, ...] = ()  # It plausibly caused these steps, so they open nothing.


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """The steps that share a point, or the drifts that share a stretch."""

    kind: str
    point: int
    from_point: int
    to_point: int
    from_commit: str | None
    to_commit: str | None
    changes: tuple[int, ...]  # These are indices into `Timeline.changes`.
    descriptions: tuple[str, ...]  # They are plain text, as "sum, T=I8: +25% (8 of 8 states)".
    undone: bool
    bisect: str | None


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The plain data of a history, as renderers and stored formats take it."""

    points: tuple[Point, ...]
    series: tuple[Series, ...]
    regressions: tuple[Regression, ...] = ()  # The worst comes first.
    changes: tuple[Change, ...] = ()  # They are in the order of their points.
    findings: tuple[Event, ...] = ()  # The newest comes first.
    unconfirmed: tuple[Change, ...] = ()  # Only a machine's newest point shows these jumps.
    disturbed: tuple[DisturbedPoint, ...] = ()
    setup_changes: tuple[SetupChange, ...] = ()
    notes: tuple[Note, ...] = ()
    ignored: int = 0  # Policies left out this many series.
    recent: int | None = None  # The gates cover slowdowns in this many of the newest points.
    settings: Settings = field(default_factory=Settings)
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    # The answer, every count and every gate come from here. The members of a finding are
    # regressions if it is open, messages if files were not read, and series otherwise.
    tally: Tally[Any] = field(default_factory=lambda: Tally(()), compare=False)
    advice: Advice = field(default_factory=Advice, compare=False)

    @property
    def broken(self) -> tuple[Regression, ...]:
        return tuple(one for one in self.regressions if one.kind is Kind.BROKEN)

    @property
    def missing(self) -> tuple[int, ...]:
        """The series that are gone, or no longer timed."""
        lost = Kind.MISSING, Kind.UNTIMED
        return tuple(sorted(one.series for one in self.regressions if one.kind in lost))
