"""Reading stores and plain results into points in order, each with its values."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.history import recording
from robustcmp.history.digesting import Digest, digest
from robustcmp.history.location import is_store
from robustcmp.history.recording import Name, Values
from robustcmp.history.series.segments import Indices
from robustcmp.history.store import Source, Store
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel
from robustcmp.model.measurements import Device, Floats, same_model
from robustcmp.model.points import Point
from robustcmp.model.settings import TIMINGS
from robustcmp.support.files import PathLike, as_path

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Reading(NamedTuple):
    """Everything that was recorded of one point."""

    point: Point
    names: Indices  # for each value, its place in `Gathered.names`
    numbers: Floats  # as in `Values`


@dataclass
class Gathered:
    readings: list[Reading] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)  # the most recently recorded first
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def gather(
    locations: Sequence[PathLike], timing: str | None = None, model: NoiseModel = DEFAULT_MODEL
) -> Gathered:
    """The points of the stores by date, then a point for each result in the order given.

    With a `timing`, no other is taken from plain results.
    """
    reader = _Reader()
    stores = [location for location in locations if is_store(location)]
    paths = [as_path(location) for location in locations if location not in stores]
    labels = _labels(paths)
    plain = [
        reader.result(*each, timing, model) for each in zip(paths[::-1], labels[::-1], strict=True)
    ]
    recordings: dict[tuple[str, str | None], list[tuple[Values, Indices]]] = {}
    for store in map(Store, stores):
        if not (sources := store.sources()):
            raise RobustcmpError(f"{store.title}: holds no recordings; `robustcmp record` adds one")
        for part in filter(None, map(reader.recording, sources)):
            recordings.setdefault((part[0].point.label, part[0].point.machine), []).append(part)
    found = reader.found
    stored = [_joined(recordings.pop(key), found.warnings) for key in list(recordings)]
    found.readings = sorted(stored, key=lambda reading: _order(reading.point)) + plain[::-1]
    if not found.names:
        causes = found.errors or found.warnings or ["the results hold no states"]
        raise RobustcmpError(causes[0])
    found.names = _with_steady_names(found)
    return found


def default_point(results: Digest, label: str) -> Point:
    """A point with what its results say of themselves, where they agree."""

    def agreed(values: Iterable[str | None]) -> str | None:
        distinct = set(values) - {None}
        return distinct.pop() if len(distinct) == 1 else None

    dates = [result.date.astimezone(UTC) for result in results.results if result.date]
    return Point(
        label=label,
        commit=agreed(result.commit for result in results.results),
        date=min(dates, default=None),
        machine=agreed(result.host and result.host.name for result in results.results),
    )


class _Reader:
    """Gives each series one place among the names, which are read only where they are new."""

    def __init__(self) -> None:
        self.found = Gathered()
        self._places: dict[int, int] = {}
        self._last = np.zeros(0, np.int64), np.zeros(0, np.intp)

    def recording(self, source: Source) -> tuple[Values, Indices] | None:
        try:
            with recording.opened(*source) as file:
                values = recording.read_values(file)
                if not np.array_equal(values.series_ids, self._last[0]):
                    ids = values.series_ids.tolist()
                    new = {id_: row for row, id_ in enumerate(ids) if id_ not in self._places}
                    names = recording.read_names(file, list(new.values())) if new else []
                    self._places |= {id_: len(self._places) + n for n, id_ in enumerate(new)}
                    self.found.names += names
                    self._last = values.series_ids, np.array([self._places[id_] for id_ in ids])
        except NotAResultError as error:
            self.found.warnings.append(f"{error}; left out")
        except RobustcmpError as error:
            self.found.errors.append(str(error))
        else:
            return values._replace(series_ids=self._last[0]), self._last[1]
        return None

    def result(self, path: Path, label: str, timing: str | None, model: NoiseModel) -> Reading:
        """An unreadable result still has its point, so that the others keep their places."""
        results = digest([path], TIMINGS if timing is None else [timing], model)
        self.found.warnings += results.warnings
        self.found.errors += results.errors
        point = default_point(results, label)
        if results.rows:
            # Files that are given one by one are runs of one program, whatever their names.
            content = recording.to_parquet(point, [row | {"program": None} for row in results.rows])
            if part := self.recording(Source(str(path), lambda: content)):
                return Reading(part[0].point, part[1], part[0].numbers)
        return Reading(point, np.zeros(0, np.intp), np.zeros((0, 4)))


def _labels(paths: Sequence[Path]) -> list[str]:
    """The paths without the folders that they all start with, or the name that they all end in."""
    parts = [Path(os.fsencode(path).decode(errors="replace")).parts or (".",) for path in paths]
    for end, rest in (0, slice(1, None)), (-1, slice(-1)):
        while len({own[end] for own in parts}) == 1 and min(map(len, parts)) > 1:
            parts = [own[rest] for own in parts]
    return [Path(*own).as_posix() for own in parts]


def _order(point: Point) -> tuple[datetime, str, str]:
    return point.date or _LONG_AGO, point.label, point.machine or ""


def _joined(parts: list[tuple[Values, Indices]], warnings: list[str]) -> Reading:
    """One point from its recordings. It has the earliest date, and each run once."""
    parts.sort(key=lambda part: _order(part[0].point))
    first = parts[0][0]
    if len(parts) == 1:
        return Reading(first.point, parts[0][1], first.numbers)
    points = [values.point for values, _ in parts]
    commits = list(dict.fromkeys(point.commit for point in points if point.commit))
    if len(commits) > 1:
        warnings.append(
            f"the point {first.point.label!r} was recorded at several commits "
            f"({', '.join(commit[:12] for commit in commits)}); give each a label of its own"
        )
    revisions = {one for point in points for one in (point.tool_revision or "").split(", ")}
    point = replace(
        first.point,
        commit=commits[0] if commits else None,
        devices=tuple(sorted({device for point in points for device in point.devices})),
        cpu=next((point.cpu for point in points if point.cpu), None),
        tool_revision=", ".join(sorted(revisions - {""})) or None,
    )
    seen: list[int] = []
    names, numbers = [], []
    for values, places in parts:
        is_new = ~np.isin(values.run_ids, seen)
        seen += np.unique(values.run_ids).tolist()
        names.append(places[is_new])
        numbers.append(values.numbers[is_new])
    return Reading(point, np.concatenate(names), np.concatenate(numbers))


def _with_steady_names(found: Gathered) -> list[Name]:
    """Each GPU model, and each program that was given as a single file, by its newest name."""
    files: dict[str | None, str] = {}
    for name in found.names:
        if not name.in_folder:
            files.setdefault(name.program, name.file)
    if len(set(files.values())) < len(files):
        for reading in found.readings:
            own = (found.names[place] for place in np.unique(reading.names))
            programs = {name.program for name in own if not name.in_folder}
            if len({files[program] for program in programs}) < len(programs):
                files = {program: program or file for program, file in files.items()}
                break
    models: list[Device] = []
    spellings: dict[tuple[object, ...], Device] = {}

    def model(device: Device) -> Device:
        if (key := (device.name, *device.properties.items())) not in spellings:
            twin = next((known for known in models if same_model(known, device)), None)
            if twin is None:
                # Slices of one card bear its name, and differ only in their properties.
                namesakes = sum(known.name.startswith(device.name) for known in models)
                title = f"{device.name} #{namesakes + 1}" if namesakes else device.name
                models.append(twin := Device(0, title, device.properties))
            spellings[key] = twin
        return spellings[key]

    return [
        name._replace(
            file=name.file if name.in_folder else files[name.program],
            device=name.device and model(name.device),
        )
        for name in found.names
    ]
