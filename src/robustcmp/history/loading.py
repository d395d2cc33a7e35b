"""Reading results for a store or a history, and telling which points they belong to."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, TypeVar

from robustcmp.compare.sampling import Sampler
from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.history.recording import identifier
from robustcmp.history.run_rows import Cells, rows_of
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel
from robustcmp.model.measurements import Result
from robustcmp.model.points import Point
from robustcmp.model.settings import TIMINGS
from robustcmp.readers.inputs import MANIFEST, Input, group_files, holds_rounds
from robustcmp.readers.registry import read_runs

_Value = TypeVar("_Value")

# The programs of one night follow each other more closely than this, and two nights do not.
_LONGEST_PAUSE = timedelta(hours=6)
LONG_AGO = datetime.min.replace(tzinfo=UTC)


class LoadedRun(NamedTuple):
    result: Result  # Without its states.
    states: int
    id: int  # A digest of its values.
    rows: list[Cells]


@dataclass
class LoadedRuns:
    runs: list[LoadedRun] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def load_runs(
    inputs: Sequence[Input], timings: Iterable[str] = TIMINGS, model: NoiseModel = DEFAULT_MODEL
) -> LoadedRuns:
    """Files, folders and tables, be they shards or repeated runs. A bad file stops no other."""
    found, seen = LoadedRuns(), set()
    samplers = {timing: Sampler(timing) for timing in timings}
    for result, file, in_folder in _results(inputs, found):
        found.warnings += result.warnings
        rows = rows_of(result, file, in_folder, samplers, model)
        run = identifier([(row["series_id"], row.get("value"), row.get("mean")) for row in rows])
        if (identity := (run, result.date, result.commit)) in seen:
            found.warnings.append(f"{result.path}: is the same run as another; it counts once")
        elif rows:
            seen.add(identity)
            for row in rows:
                row["run_id"] = run
            found.runs.append(LoadedRun(result._replace(states=()), len(result.states), run, rows))
    found.warnings += [warning for sampler in samplers.values() for warning in sampler.warnings()]
    return found


def _results(inputs: Sequence[Input], found: LoadedRuns) -> Iterator[tuple[Result, str, bool]]:
    for source in inputs:
        if isinstance(source, Path):
            _require_results(source)
        for group in group_files([source], ()):
            try:
                results = [result for run in group.ref for result in read_runs(run)]
            except RobustcmpError as error:
                if isinstance(error, NotAResultError) and group.in_folder:
                    found.warnings.append(f"{error}; left out")
                else:
                    found.errors.append(str(error))
            else:
                yield from ((result, group.name, group.in_folder) for result in results)


def _require_results(path: Path) -> None:
    if any(MANIFEST in names and holds_rounds(Path(one)) for one, _, names in os.walk(path)):
        raise RobustcmpError(
            f"{path}: holds both sides of a `robustcmp run`, and a point is one version of the "
            "code; name the results of one side"
        )


def split_into_points(runs: Sequence[LoadedRun]) -> list[list[LoadedRun]]:
    """The runs by the code that they measured, the oldest first.

    A table gives a point for each of its dates and commits. Other results part where they name
    different commits, or where their dates lie far apart.
    """
    of_tables: dict[object, list[LoadedRun]] = {}
    points: list[list[LoadedRun]] = []
    for run in sorted(runs, key=lambda run: run.result.date or LONG_AGO):
        if run.result.is_dated_point:
            of_tables.setdefault((run.result.date, run.result.commit), []).append(run)
        elif own := next((point for point in reversed(points) if _joins(run, point)), None):
            own.append(run)
        else:
            points.append([run])
    points += of_tables.values()
    return sorted(points, key=lambda point: point_of(point, "").date or LONG_AGO)


def _joins(run: LoadedRun, point: Sequence[LoadedRun]) -> bool:
    commits = {one.result.commit for one in (*point, run)} - {None}
    date, latest = run.result.date, point[-1].result.date
    return len(commits) < 2 and not (date and latest and date - latest > _LONGEST_PAUSE)


def point_of(runs: Sequence[LoadedRun], label: str) -> Point:
    """A point with what its results say of themselves, where they agree."""
    results = [run.result for run in runs]
    return Point(
        label=label,
        commit=agreed(result.commit for result in results),
        date=min((result.date.astimezone(UTC) for result in results if result.date), default=None),
        machine=agreed(result.host and result.host.name for result in results),
        edited=any(result.is_edited for result in results),
    )


def agreed(values: Iterable[_Value | None]) -> _Value | None:
    distinct = set(values) - {None}
    return distinct.pop() if len(distinct) == 1 else None
