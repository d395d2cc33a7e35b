"""Reading stores and plain results into points in order, each with its values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robustcmp.compare.pairing.filters import Catalogue
from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.history import recording
from robustcmp.history.identities import ReadRecording, settle_names
from robustcmp.history.loading import LONG_AGO, LoadedRuns, load_runs, point_of, split_into_points
from robustcmp.history.location import is_store
from robustcmp.history.lookup import default_label, short_commit
from robustcmp.history.notes import StoredNote, read_note
from robustcmp.history.old_recordings import multiply_by_threads, with_full_test_names
from robustcmp.history.recording import Name
from robustcmp.history.run_rows import Cells
from robustcmp.history.store import Store, StoredFile
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel
from robustcmp.model.measurements import Floats, Host, Result
from robustcmp.model.points import Point
from robustcmp.model.settings import TIMINGS
from robustcmp.readers.inputs import Input, ResultSet, title_of
from robustcmp.stats.arrays import Indices
from robustcmp.support.files import PathLike, as_path

_NO_PROGRAM = {"program": None, "program_path": None}


class PointValues(NamedTuple):
    """Everything that was recorded of one point."""

    point: Point
    names: Indices  # For each value, its index in `RecordedPoints.names`.
    numbers: Floats  # As in `Values`.
    host: Host | None = None
    recordings: Sequence[ReadRecording] = ()


@dataclass
class RecordedPoints:
    readings: list[PointValues] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)  # The most recently recorded come first.
    stored: int = 0  # So many of the readings come from stores. Those of plain results follow.
    notes: list[StoredNote] = field(default_factory=list)  # In the order of their points.
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def on_machine(self, machine: str | None, store: str) -> list[int]:
        """The indices of a machine's points, or of all. A name that none bears is refused."""
        machines = [reading.point.machine for reading in self.readings]
        if machine is not None and machine not in machines:
            known = ", ".join(list(dict.fromkeys(filter(None, reversed(machines))))[:10])
            choices = f"it has {known}" if known else "its points name none"
            raise RobustcmpError(f"{store}: has no point of the machine {machine!r}; {choices}")
        return [index for index, own in enumerate(machines) if machine in (None, own)]


def gather(
    locations: Sequence[PathLike | ResultSet],
    timing: str | None = None,
    model: NoiseModel = DEFAULT_MODEL,
    machine: str | None = None,
) -> RecordedPoints:
    """The points of the stores by date, then those of each result in the order given.

    With a `timing`, no other is taken from plain results. `machine` is where those ran.
    """
    stores, results = [], list[Input]()
    for one in locations:
        if isinstance(one, ResultSet) or not is_store(one):
            results.append(one if isinstance(one, ResultSet) else as_path(one))
        else:
            stores.append(Store(one))
    reader, timings = _Reader(), TIMINGS if timing is None else [timing]
    newest_first = []
    for source, label in zip(results[::-1], _labels(results)[::-1], strict=True):
        loaded = load_runs([source], timings, model)
        for point, rows in reversed(list(_points_of(loaded, label, machine))):
            if not stores:
                # Files that are given one by one are runs of one program, whatever their names.
                rows = [row if row["in_folder"] else row | _NO_PROGRAM for row in rows]
            newest_first.append((point, reader.unstored(title_of(source), point, rows)))
        reader.found.warnings += loaded.warnings
        reader.found.errors += loaded.errors
    return reader.finish(stores, newest_first[::-1])


def _points_of(
    loaded: LoadedRuns, label: str, machine: str | None
) -> Iterator[tuple[Point, list[Cells]]]:
    """A result is one point, even if it is unreadable. A table with dates or commits is several."""
    is_dated = any(run.result.is_dated_point for run in loaded.runs)
    for runs in split_into_points(loaded.runs) if is_dated else [loaded.runs]:
        point = point_of(runs, label)
        if is_dated:
            name = default_label(point) if point.date else short_commit(point.commit or label)
            point = replace(point, label=name)
        rows = [row for run in runs for row in run.rows]
        yield replace(point, machine=machine or point.machine), rows


def gather_store(store: Store, later: Sequence[Result] = ()) -> RecordedPoints:
    """`later` are the results that will be compared with it."""
    return _Reader().finish([store], [], later)


class _Reader:
    """Gives each series one index among the names, which are read only where they are new."""

    def __init__(self) -> None:
        self.found = RecordedPoints()
        self._indices: dict[int, int] = {}
        self._last = np.zeros(0, np.int64), np.zeros(0, np.intp)

    def unstored(self, title: str, point: Point, rows: Sequence[Cells]) -> list[ReadRecording]:
        """Plain results pass through a recording, so that they give exactly what a store would."""
        if not rows:
            return []
        content = recording.to_parquet(point, rows)
        return list(filter(None, [self._recording(StoredFile(title, lambda: content))]))

    def finish(
        self,
        stores: Sequence[Store],
        results: Sequence[tuple[Point, list[ReadRecording]]],
        later: Sequence[Result] = (),
    ) -> RecordedPoints:
        found = self.found
        by_point: dict[tuple[str, str | None], list[ReadRecording]] = {}
        for store in stores:
            if not (files := store.recordings()):
                raise RobustcmpError(
                    f"{store.title}: holds no recordings; `robustcmp record` adds one"
                )
            for read in filter(None, map(self._recording, files)):
                point = read.values.point
                by_point.setdefault((point.label, point.machine), []).append(read)
        if not found.names:
            raise RobustcmpError((*found.errors, *found.warnings, "the results hold no states")[0])
        stored = (sorted(own, key=_order) for own in by_point.values())
        points = [
            (own[0].values.point, own) for own in sorted(stored, key=lambda own: _order(own[0]))
        ]
        found.stored = len(points)
        points += results
        recordings = [own for _, own in points]
        found.names = with_full_test_names(settle_names(found.names, recordings), recordings)
        multiply_by_threads(found.names, recordings, later)
        found.readings = [_joined(point, own, found.warnings) for point, own in points]
        self._read_notes([file for store in stores for file in store.notes()])
        return found

    def _recording(self, file: StoredFile) -> ReadRecording | None:
        try:
            with recording.opened(*file) as table:
                values = recording.read_values(table)
                if not np.array_equal(values.series_ids, self._last[0]):
                    ids = values.series_ids.tolist()
                    new = {id_: row for row, id_ in enumerate(ids) if id_ not in self._indices}
                    names = recording.read_names(table, list(new.values())) if new else []
                    self._indices |= {id_: len(self._indices) + n for n, id_ in enumerate(new)}
                    self.found.names += names
                    self._last = values.series_ids, np.array([self._indices[id_] for id_ in ids])
        except NotAResultError as error:
            self.found.warnings.append(f"{error}; left out")
        except RobustcmpError as error:
            self.found.errors.append(str(error))
        else:
            return ReadRecording(file, values._replace(series_ids=self._last[0]), self._last[1])
        return None

    def _read_notes(self, files: Sequence[StoredFile]) -> None:
        found = self.found
        catalogue: Catalogue = {(name.benchmark, None) for name in found.names}
        positions = {
            (reading.point.label, machine): position
            for position, reading in enumerate(found.readings[: found.stored])
            for machine in (None, reading.point.machine)
        }
        for file in files:
            try:
                note = read_note(file, catalogue)
            except RobustcmpError as error:
                found.errors.append(str(error))
                continue
            if (note.label, note.machine) in positions:
                found.notes.append(note._replace(point=positions[note.label, note.machine]))
            else:
                point = repr(note.label) + (f" on {note.machine!r}" if note.machine else "")
                found.warnings.append(
                    f"{file.title}: is a note on {point}, which the store lacks; left out"
                )
        found.notes.sort(key=lambda note: note.point)


def _labels(sources: Sequence[Input]) -> list[str]:
    """The paths without the folders that they all start with, or the name that they all end in."""
    parts = [Path(title_of(source)).parts or (".",) for source in sources]
    for end, rest in (0, slice(1, None)), (-1, slice(-1)):
        while len({own[end] for own in parts}) == 1 and min(map(len, parts)) > 1:
            parts = [own[rest] for own in parts]
    return [Path(*own).as_posix() for own in parts]


def _order(read: ReadRecording) -> tuple[object, ...]:
    point = read.values.point
    return point.date or LONG_AGO, point.label, point.machine or ""


def _joined(point: Point, parts: Sequence[ReadRecording], warnings: list[str]) -> PointValues:
    """One point from its recordings, the oldest first. Each run counts once."""
    if not parts:
        return PointValues(point, np.zeros(0, np.intp), np.zeros((0, 4)))
    first, host = parts[0], next((one.values.host for one in parts if one.values.host), None)
    if len(parts) == 1:
        return PointValues(first.values.point, first.names, first.values.numbers, host, parts)
    points = [one.values.point for one in parts]
    commits = list(dict.fromkeys(one.commit for one in points if one.commit))
    if len(commits) > 1:
        warnings.append(
            f"the point {point.label!r} was recorded at several commits "
            f"({', '.join(commit[:12] for commit in commits)}); give each a label of its own"
        )
    revisions = {revision for one in points for revision in (one.tool_revision or "").split(", ")}
    point = replace(
        point,
        commit=commits[0] if commits else None,
        devices=tuple(sorted({device for one in points for device in one.devices})),
        cpu=next((one.cpu for one in points if one.cpu), None),
        tool_revision=", ".join(sorted(revisions - {""})) or None,
        edited=any(one.edited for one in points),
    )
    seen: list[int] = []
    names, numbers = [], []
    for one in parts:
        is_new = ~np.isin(one.values.run_ids, seen)
        seen += one.values.runs
        names.append(one.names[is_new])
        numbers.append(one.values.numbers[is_new])
    return PointValues(point, np.concatenate(names), np.concatenate(numbers), host, parts)
