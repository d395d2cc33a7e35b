"""One lasting name for each state, whatever its file, GPU and test were called on each night."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count
from statistics import median

import numpy as np

from robustcmp.history.recording import SECONDS, Name, RunSource, Values
from robustcmp.history.store import StoredFile
from robustcmp.model.measurements import Device, Floats, same_model
from robustcmp.stats.arrays import Indices

_UNLIKE = math.log(1.1)  # Repeated runs do not keep differing by this much in most states.


@dataclass
class ReadRecording:
    file: StoredFile
    values: Values
    names: Indices  # For each row, its index in the list of names.
    factors: Floats | None = None  # For each row, what its stored times are multiplied by.


# Each inner list holds the recordings of one point, and the oldest point comes first.
Points = Sequence[Sequence[ReadRecording]]


def settle_names(names: list[Name], points: Points) -> list[Name]:
    """`names` are as recorded, the newest first. The recordings' indices may change with them."""
    _mark_unlike_files(names, points)
    names = _with_programs_apart(names, points)
    return _with_model_names(_with_newest_files(names, points))


def _mark_unlike_files(names: Sequence[Name], points: Points) -> None:
    """Files that name one program are no repeated runs if they disagree night after night.

    They come from `./bench` in two folders, or from two settings of one program. The name of each
    file then counts as a part of its program's path.
    """
    meetings: dict[tuple[RunSource, RunSource], list[bool]] = defaultdict(list)
    for point in points:
        sources = [source for one in point for source in one.values.runs.values()]
        if len({source.file for source in sources}) <= len({source.program for source in sources}):
            continue
        means = _means_of_single_files(names, point)
        for one, other in combinations(sorted(means, key=lambda source: source.file), 2):
            if one.program == other.program and one.file != other.file:
                shared = means[one].keys() & means[other].keys()
                gaps = [abs(means[one][index] - means[other][index]) for index in shared]
                pair = one._replace(path=None), other._replace(path=None)
                meetings[pair].append(median(gaps or [0]) > _UNLIKE)
    programs = {one.program for (one, _), unlike in meetings.items() if unlike[-2:] == [True] * 2}
    for read in (read for point in points for read in point) if programs else ():
        for row in _first_rows(read).tolist():
            source = read.values.runs[run := read.values.run_ids.item(row)]
            if source.program in programs and not names[read.names[row]].in_folder:
                read.values.runs[run] = source._replace(path=f"{source.program}/{source.file}")


def _means_of_single_files(
    names: Sequence[Name], point: Sequence[ReadRecording]
) -> dict[RunSource, dict[int, float]]:
    """For each file that was given by itself, the log mean time of each of its series."""
    means: dict[RunSource, dict[int, float]] = defaultdict(dict)
    for one in point:
        if all(names[index].in_folder for index in one.names[_first_rows(one)]):
            continue
        columns = one.names, one.values.run_ids, one.values.numbers[:, 2]
        for index, run, mean in zip(*(column.tolist() for column in columns), strict=True):
            if not names[index].in_folder and names[index].unit == SECONDS and mean > 0:
                means[one.values.runs[run]][index] = math.log(mean)
    return means


def _first_rows(one: ReadRecording) -> Indices:
    return np.unique(one.values.run_ids, return_index=True)[1]


def _with_programs_apart(names: list[Name], points: Points) -> list[Name]:
    """Where two programs measure one series at one point, each gets a series of its own.

    They are told apart by as many parts from the end of their paths as that takes.
    """
    depths: dict[object, int] = {}
    for point in points:
        for index, paths in _rival_programs(point):
            depth = next(n for n in count(1) if len({_tail(one, n) for one in paths}) == len(paths))
            depths[_origin(names[index])] = max(depth, depths.get(_origin(names[index]), 0))
    if not depths:
        return names
    depth_of = np.array([depths.get(_origin(name), 0) for name in names])
    settled: dict[tuple[int, str | None], int] = {}
    new_names: list[Name] = []
    for recording in (one for point in reversed(points) for one in point):
        indices = []
        for index, run in zip(
            recording.names.tolist(), recording.values.run_ids.tolist(), strict=True
        ):
            source, depth = recording.values.runs[run], depth_of.item(index)
            program = _tail(source.path or source.program or source.file, depth) if depth else None
            if (index, program) not in settled:
                settled[index, program] = len(new_names)
                new_names.append(_of_program(names[index], source, program))
            indices.append(settled[index, program])
        recording.names = np.array(indices)
    return new_names


def _rival_programs(point: Sequence[ReadRecording]) -> Iterator[tuple[int, set[str]]]:
    """Each name that several programs measured, with their paths."""
    if not point or np.bincount(np.concatenate([one.names for one in point])).max() < 2:
        return
    sources: dict[int, set[RunSource]] = defaultdict(set)
    for one in point:
        for index, run in zip(one.names.tolist(), one.values.run_ids.tolist(), strict=True):
            sources[index].add(one.values.runs[run])
    for index, own in sources.items():
        has_paths = all(source.path for source in own)
        paths = {source.path if has_paths else source.program for source in own}
        if len(known := set(filter(None, paths))) > 1:
            yield index, known


def _origin(name: Name) -> object:
    return name.in_folder, name.file if name.in_folder else name.program


def _tail(path: str, depth: int) -> str:
    return "/".join(path.split("/")[-depth:])


def _of_program(name: Name, source: RunSource, program: str | None) -> Name:
    if program is None:
        return name
    file = f"{program}/{name.file}".lstrip("/") if name.in_folder else source.file
    return name._replace(program=program, file=file)


def _with_newest_files(names: list[Name], points: Points) -> list[Name]:
    """A program that was given as a single file goes by the newest name of that file.

    Where the files of two programs had one name at one point, they go by the programs instead.
    """
    files: dict[str | None, str] = {}
    for name in names:
        if not name.in_folder:
            files.setdefault(name.program, name.file)
    shared = set()
    for point in points if len(set(files.values())) < len(files) else ():
        programs = {name.program for name in _names_at(point, names) if not name.in_folder}
        own = [files[program] for program in programs]
        shared |= {file for file in own if own.count(file) > 1}
    files |= {program: program for program, file in files.items() if program and file in shared}
    return [name if name.in_folder else name._replace(file=files[name.program]) for name in names]


def _with_model_names(names: list[Name]) -> list[Name]:
    """Each GPU model goes by its newest name."""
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

    return [name._replace(device=name.device and model(name.device)) for name in names]


def _names_at(point: Iterable[ReadRecording], names: Sequence[Name]) -> Iterator[Name]:
    return (names[index] for one in point for index in np.unique(one.names).tolist())
