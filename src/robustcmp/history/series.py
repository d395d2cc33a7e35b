"""The recorded names as series, after renames, filters and policies, in one table of values."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from robustcmp.compare.pairing import policies
from robustcmp.compare.pairing.filters import Selection, catalogue_of
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.gathering import RecordedPoints
from robustcmp.history.recording import PROCESSOR, Name
from robustcmp.history.run_rows import quantity_of
from robustcmp.history.timeline import SeriesName
from robustcmp.judge.bounds import LOOSEST_LIMIT, NEAR_THE_LIMIT
from robustcmp.judge.decide import margin_at
from robustcmp.model.keys import StateKey, axes_text, labels_by_axis, values_by_axis
from robustcmp.model.measurements import BYTES, Floats
from robustcmp.model.renames import Renames
from robustcmp.model.settings import Settings
from robustcmp.stats.arrays import Indices, carried_forward, numbered
from robustcmp.support import units

_ENOUGH_OTHERS = 400


class Outcome(IntEnum):
    """What became of a state at a point. Of several runs, the highest counts."""

    ABSENT = 0
    UNTIMED = 1
    TOO_SHORT = 2  # NVBench's --skip-time skipped it, which is no loss.
    TIMED = 3
    THREW = 4


class SeriesSpec(NamedTuple):
    """A series, with all that is known of it apart from its values."""

    subject: SeriesName
    name: Name  # This is its newest, after renames.
    overrides: policies.Overrides
    settings: Settings
    recorded_as: list[Name]  # Notes may know it by any of these, the newest of which is first.

    @property
    def is_time(self) -> bool:
        return self.subject.metric is None

    def margin(self, level: float) -> float:
        """The least change that matters at this level, as a share of it."""
        if not self.is_time:
            return self.settings.margin
        timing = "cpu" if self.name.quantity in ("cpu", PROCESSOR) else "gpu"
        return margin_at(self.settings, level, timing, self.name.is_averaged)


@dataclass
class SeriesTable:
    """A row for each series, with those of one GPU model together, and a column for each point."""

    series: list[SeriesSpec]
    values: Floats  # NaN marks a point without one.
    outcomes: np.ndarray
    inferred_noise: Floats  # The samples of each series' newest run suggest this, or it is NaN.
    ignored: int
    warnings: list[str]
    # These times were filtered out. They still tell what a night or a machine did to the suite.
    others: "SeriesTable | None" = None

    def taken(self, rows: Sequence[int]) -> "SeriesTable":
        arrays = (one[list(rows)] for one in (self.values, self.outcomes, self.inferred_noise))
        values, outcomes, noise = arrays
        series = [self.series[row] for row in rows]
        return SeriesTable(series, values, outcomes, noise, self.ignored, self.warnings)

    def with_others(self, rows: slice) -> tuple["SeriesTable", slice]:
        """The whole suite, in which the others of a GPU model follow its rows; and all those."""
        if not (others := self.others):
            return self, rows
        suite = SeriesTable(
            self.series + others.series,
            np.concatenate([self.values, others.values]),
            np.concatenate([self.outcomes, others.outcomes]),
            np.concatenate([self.inferred_noise, others.inferred_noise]),
            self.ignored,
            self.warnings,
        )
        model = self.series[rows.start].subject.device
        later = range(rows.stop, len(suite.series))
        own = [row for row in later if suite.series[row].subject.device == model]
        order = [*range(rows.stop), *own, *sorted(set(later) - set(own))]
        return suite.taken(order), slice(rows.start, rows.stop + len(own))

    def apply_time_bounds(self) -> None:
        """A skip for being short bounds a time, which `compare` reads in the same way.

        The limit stands for the time if the next time, or else the last, lies far above it. A
        limit far above the last time says nothing, so the state is no longer timed.
        """
        for row in np.flatnonzero((self.outcomes == Outcome.TOO_SHORT).any(axis=1)).tolist():
            series, values = self.series[row], self.values[row]
            if series.name.quantity != quantity_of("gpu", bool(series.name.device), False):
                continue
            limit = next(filter(None, (name.time_bound for name in series.recorded_as)))
            before, after = carried_forward(np.array([values, values[::-1]]))
            is_short = self.outcomes[row] == Outcome.TOO_SHORT
            self.outcomes[row, is_short & (limit > LOOSEST_LIMIT * before)] = Outcome.UNTIMED
            nearest = np.where(np.isnan(after[::-1]), before, after[::-1])
            values[is_short & (nearest > NEAR_THE_LIMIT * limit)] = limit

    def by_model(self) -> list[slice]:
        models = [one.subject.device for one in self.series]
        starts = [row for row, model in enumerate(models) if not row or model != models[row - 1]]
        return list(map(slice, starts, [*starts[1:], len(models)]))


def series_table(found: RecordedPoints, request: Request) -> SeriesTable:
    chosen = _Choice(found, request)
    every = SeriesTable(chosen.series, *_tables(found, chosen), chosen.ignored, chosen.warnings)
    models: dict[str | None, list[int]] = {}
    others = []
    for row in np.flatnonzero(~np.isnan(every.values).all(axis=1)).tolist():
        series = chosen.series[row]
        if chosen.passes_filters(series.name):
            models.setdefault(series.subject.device, []).append(row)
        elif series.is_time:
            others.append(row)
    table = every.taken([row for own in models.values() for row in own])
    # A sample is enough, as long as it far outnumbers the chosen series.
    stride = len(others) // max(_ENOUGH_OTHERS, 4 * len(table.series)) or 1
    table.others = every.taken(others[::stride]) if others else None
    return table


class _Choice:
    """The series that a request follows. Both arrays have a row for each name, or -1."""

    def __init__(self, found: RecordedPoints, request: Request) -> None:
        self._request, self._used = request, set[object]()
        names = _renamed(found.names, request.renames, self._used)
        keys = [name.key for name in names]
        if request.renames:
            _require_apart(found, keys)
        self._selection = _checked(request, keys)
        self.series: list[SeriesSpec] = []
        self.ignored = 0
        self.value_rows = np.full(len(names), -1)  # The name's value goes in this row.
        self.state_rows = np.full(len(names), -1)  # This row holds the time of the name's state.
        with_processor = {name.key for name in names if name.quantity == PROCESSOR}
        rows: dict[tuple[StateKey, str | None], int] = {}
        for index, (name, key) in enumerate(zip(names, keys, strict=True)):
            metric = name.quantity if name.unit == BYTES else None
            timing = quantity_of(
                request.settings.timing, name.device is not None, key in with_processor
            )
            if name.error is None and (metric or name.quantity == timing):
                if (key, metric) not in rows:
                    rows[key, metric] = self._follow(name, metric)
                self.value_rows[index] = rows[key, metric]
        never_timed = []
        for index, (name, key) in enumerate(zip(names, keys, strict=True)):
            self.state_rows[index] = rows.get((key, None), -1)
            for row in {self.value_rows.item(index), self.state_rows.item(index)} - {-1}:
                self.series[row].recorded_as.append(found.names[index])
            if name.error is not None and (key, None) not in rows and self.passes_filters(name):
                never_timed.append(name)
        self.warnings = list(request.renames.idle_warnings(self._used).values())
        if not self._selection:
            self.warnings += policies.idle_warnings(request.policies, self._used).values()
        if never_timed:
            first, size = never_timed[0], units.count(len(never_timed), "state")
            example = f"{first.key.title}: {first.error}"
            self.warnings.append(f"{size} threw and never had a time, such as {example}")

    def passes_filters(self, name: Name) -> bool:
        selection = self._selection
        return selection.accepts_file(name.file) and selection.accepts(name.benchmark, name.axes)

    def _follow(self, name: Name, metric: str | None) -> int:
        """The row of a new series, or -1 if a policy leaves it out."""
        own = policies.covering(self._request.policies, name.file, name.benchmark, name.axes)
        self._used.update(own)
        overrides = policies.overrides_of(own)
        if overrides.ignore:
            self.ignored += self.passes_filters(name)
            return -1
        settings = overrides.settings(self._request.settings)
        self.series.append(SeriesSpec(_subject(name, metric), name, overrides, settings, []))
        return len(self.series) - 1


def _checked(request: Request, keys: Sequence[StateKey]) -> Selection:
    """The request's filters, which must each match something."""
    if selection := request.selection:
        selection.require_files({key.file or "" for key in keys})
        catalogue = catalogue_of(key for key in keys if selection.accepts_file(key.file or ""))
        selection = selection.among(catalogue)
        selection.require_matches(catalogue)
    return selection


def _subject(name: Name, metric: str | None) -> SeriesName:
    return SeriesName(
        file=name.file,
        benchmark=name.benchmark,
        state=name.state,
        axes=values_by_axis(name.axes),
        axis_labels=labels_by_axis(name.axes),
        occurrence=name.occurrence,
        device=name.device.name if name.device else None,
        metric=metric,
    )


def _renamed(names: list[Name], renames: Renames, used: set[object]) -> list[Name]:
    """A rename applies where the history also holds the new name."""
    if not renames:
        return names
    keys = [StateKey(name.benchmark, name.axes, name.file) for name in names]
    # Each benchmark, with each set of its axes, is held against the whole history by itself.
    layouts = [(key.file, key.benchmark, *(axis.name for axis in key.axes)) for key in keys]
    known = dict(zip(layouts, keys, strict=True))
    translations = {layout: renames.between([key], known.values()) for layout, key in known.items()}
    result = []
    for name, key, layout in zip(names, keys, layouts, strict=True):
        used.update(translations[layout].used, (axis.name for axis in key.axes))
        new = translations[layout](key).without(renames.ignored_axes)
        state = name.state if new.axes == name.axes else axes_text(new.axes)
        file = new.file or name.file
        result.append(name._replace(file=file, benchmark=new.benchmark, axes=new.axes, state=state))
    return result


def _require_apart(found: RecordedPoints, renamed: Sequence[StateKey]) -> None:
    """Two states of one point must not become one series, where they would pass for reruns."""
    old, new = numbered(name.key for name in found.names), numbered(renamed)
    for reading in found.readings:
        distinct = reading.names[np.unique(old[reading.names], return_index=True)[1]]
        _, firsts, counts = np.unique(new[distinct], return_index=True, return_counts=True)
        if len(firsts) < len(distinct):
            raise RobustcmpError(
                f"the renames and ignored axes give several states of {reading.point.label} "
                f"one name: {renamed[distinct[firsts[counts.argmax()]]].title}"
            )


def _tables(found: RecordedPoints, chosen: _Choice) -> tuple[Floats, np.ndarray, Floats]:
    """The values, the outcomes and the inferred noise."""
    size = len(chosen.series)
    # Centres of different kinds differ on skewed samples, so a series takes the best kind that
    # all its runs have.
    lacks = np.zeros((size, 3), bool)
    for reading in found.readings:
        indices, kinds = np.nonzero(np.isnan(reading.numbers[:, :2]))
        rows = chosen.value_rows[reading.names[indices]]
        lacks[rows[rows >= 0], kinds[rows >= 0]] = True
    kind = lacks.argmin(axis=1)
    outcome_of = np.array(list(map(_outcome_without_value, found.names)), np.int8)
    values, inferred = np.full((len(found.readings), size), np.nan), np.full(size, np.nan)
    outcomes = np.zeros(values.shape, np.int8)
    for column, reading in enumerate(found.readings):
        indices = np.flatnonzero(chosen.value_rows[reading.names] >= 0)
        rows = chosen.value_rows[reading.names[indices]]
        centres = reading.numbers[indices, kind[rows]]
        known = ~np.isnan(centres)
        _put_medians(values[column], rows[known], centres[known])
        has_samples = known & (kind[rows] < 2)
        inferred[rows[has_samples]] = reading.numbers[indices[has_samples], 3]
        outcomes[column, rows[known]] = Outcome.TIMED
        names = reading.names[chosen.state_rows[reading.names] >= 0]
        np.maximum.at(outcomes[column], chosen.state_rows[names], outcome_of[names])
    return values.T, outcomes.T, inferred


def _outcome_without_value(name: Name) -> Outcome:
    if name.error is not None:
        return Outcome.THREW
    return Outcome.TOO_SHORT if name.time_bound else Outcome.UNTIMED


def _put_medians(target: Floats, rows: Indices, values: Floats) -> None:
    """Repeated runs, and several cards of one model, give a row their median."""
    counts = np.bincount(rows)
    if counts.max(initial=0) > 1:
        ordered, rows = values[np.lexsort((values, rows))], np.flatnonzero(counts)
        starts, counts = (np.cumsum(counts) - counts)[rows], counts[rows]
        values = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    target[rows] = values
