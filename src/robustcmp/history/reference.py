"""A store as one side of a comparison: which of its points stands for each program."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath
from statistics import median
from typing import NamedTuple

from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.groups import Progress
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.compare.rules import require_statistical
from robustcmp.errors import RobustcmpError
from robustcmp.history.level_runs import FEWEST_FOR_A_COMMON_JUMP, Jump, OpenStore, Target
from robustcmp.history.loading import agreed
from robustcmp.history.location import Location, PointChoice, as_results, store_of
from robustcmp.history.lookup import named_points, nearest_ancestors, required_text, short_commit
from robustcmp.history.old_recordings import with_test_names_of
from robustcmp.history.recording import Name
from robustcmp.history.run_rows import program_path
from robustcmp.model.keys import StateKey, short_name
from robustcmp.model.measurements import Result, same_model
from robustcmp.readers.inputs import FileGroup, Input, ResultSet, group_files
from robustcmp.readers.registry import read_runs
from robustcmp.stats.arrays import numbered
from robustcmp.support.files import PathLike
from robustcmp.support.git import commit_of

_SIDES = {"ref": "The reference", "cmp": "The compare side"}
_NEAR = 0.2  # Results are at one end of a rise if they lie within this share of it.


class StoreSide(NamedTuple):
    results: ResultSet  # Its title says which points were taken.
    warnings: Sequence[str]


def compare_with_store(
    ref: Sequence[Location],
    cmp: Sequence[Location],
    request: Request,
    choice: PointChoice,
    progress: Progress | None = None,
) -> Report:
    """Compare two sides, of which one or both are a store."""
    require_statistical(request.settings, "a store as a side")
    if not cmp and not choice.cmp_point:
        raise RobustcmpError("give a store another side: results, or a point with --cmp-point")
    given = {"ref": ref, "cmp": cmp or ref}
    points = {"ref": choice.ref_point, "cmp": choice.cmp_point}
    stores = {name: store for name, side in given.items() if (store := store_of(side))}
    for name, point in points.items():
        if point is not None and name not in stores:
            raise RobustcmpError(
                f"--{name}-point chooses a point of a store, but that side is none"
            )
    inputs = {name: as_results(side) for name, side in given.items() if name not in stores}

    def report_of(sides: Mapping[str, StoreSide]) -> Report:
        both = inputs | {name: [side.results] for name, side in sides.items()}
        warnings = [warning for side in sides.values() for warning in side.warnings]
        warned = request._replace(warnings=tuple(dict.fromkeys((*request.warnings, *warnings))))
        report = compare_inputs(both["ref"], both["cmp"], warned, progress)
        sentences = (f"{_SIDES[name]} is {side.results.title}." for name, side in sides.items())
        return replace(report, store_points=tuple(sentences))

    if not inputs:
        chosen = [(store, points[name]) for name, store in stores.items()]
        return report_of(dict(zip(stores, at_points(chosen, choice.machine, request), strict=True)))
    ((name, store),), (results,) = stores.items(), inputs.values()
    level = _LevelForResults(store, points[name], choice.machine, results, request)
    jump = Jump.IN_DOUBT if points[name] is None else Jump.NAMED
    # If a whole suite rose at the point, the results are a second look at whether that lasts.
    if level.common_rise:
        report = report_of({name: level.side(Jump.PASSED)})
        changes = [math.log1p(row.change) for row in report.rows if row.change is not None]
        if len(changes) >= FEWEST_FOR_A_COMMON_JUMP:
            share = median(changes) / level.common_rise * (1 if name == "ref" else -1)
            if share < _NEAR:
                return report
            jump = Jump.LASTS if abs(share - 1) < _NEAR else jump
    return report_of({name: level.side(jump)})


class _LevelForResults:
    """A store's level for the programs that results have, under the names that they have."""

    def __init__(
        self,
        location: PathLike,
        point: str | None,
        machine: str | None,
        results: Sequence[Input],
        request: Request,
    ) -> None:
        groups = [(group, runs) for group in group_files(results, ()) if (runs := _runs_of(group))]
        every_run = [run for _, runs in groups for run in runs]
        self._store = store = OpenStore(location, request, every_run)
        self._machines = store.machines_for(required_text("machine", machine), every_run)
        order, self._reason = _in_order(store, point, self._machines, every_run)
        names = [group.name for group, _ in groups]
        renamed = request.renames.between_files(store.files, names).files
        # Each program has a point and a file of the store, and a run of the results.
        self._programs: dict[str, tuple[int, str, Result]] = {}
        for group, runs in groups:
            former = [old for old, new in renamed.items() if new == group.name]
            files = former or _files_of_program(store, group, runs)
            if not files and (moved := _former_name(store, runs[0])) and moved not in names:
                files = [moved]
                store.found.warnings.append(f"{group.name} is taken for the store's {moved}")
            if found := _first_point_with(store, order, files, runs):
                self._programs[found[1] if former else group.name] = *found, runs[0]
        if groups and not self._programs:
            raise RobustcmpError(
                f"nothing to compare: {store.title} has no program like {names[0]}"
                + (f" at {point!r}" if point else "")
            )
        taken = {index for index, _, _ in self._programs.values()}
        self._indices = sorted(taken, key=order.index) or order[:1]
        self._is_folder = not groups or groups[0][0].in_folder
        self.common_rise = store.common_rise(self._indices[0])

    def side(self, jump: Jump) -> StoreSide:
        store, target = self._store, Target(self._machines, jump)
        runs = {
            name: with_test_names_of(store.level_runs(index, file, target), result)
            for name, (index, file, result) in self._programs.items()
        }
        reason = self._reason(self._indices[0])
        if jump is Jump.PASSED:
            reason += ", but without that point's own times, which the results do not bear out"
        return _side(store, runs, self._indices, reason, target, self._is_folder)


def at_points(
    sides: Sequence[tuple[PathLike, str | None]], machine: str | None, request: Request
) -> list[StoreSide]:
    """Each store's level at a named point or at its newest, with every program of that point.

    The machine of the last side's point is the one to which all levels refer.
    """
    stores = {location: OpenStore(location, request) for location in dict(sides)}
    chosen = []
    for location, point in sides:
        store = stores[location]
        among = store.found.on_machine(required_text("machine", machine), store.title)
        name = store.points[among[-1]].label if point is None else point
        chosen.append((store, _named(store, among, name)))
    if len(chosen) == 2 and chosen[0] == chosen[1]:
        raise RobustcmpError(
            "both sides are the same point of a store; choose two with --ref-point and --cmp-point"
        )
    # One file may have run on several GPU models, whose times must not pass for repeated runs.
    programs = [_programs_at(store, indices) for store, indices in chosen]
    ambiguous = {file for own in programs for file, _ in own if sum(f == file for f, _ in own) > 1}
    found = []
    for (store, indices), own, other in zip(chosen, programs, reversed(programs), strict=True):
        runs = {}
        for (file, models), index in own.items():
            last = chosen[-1][0].points[programs[-1].get((file, models), chosen[-1][1][0])]
            rival = other.get((file, models)) if other is not own and len(stores) == 1 else None
            name = f"{file} ({models})" if file in ambiguous else file
            runs[name] = store.level_runs(index, file, Target((last.machine,)), rival)
        found.append(_side(store, runs, indices[:1], "", Target(), is_folder=True))
    return found


def _programs_at(store: OpenStore, indices: Sequence[int]) -> dict[tuple[str, str], int]:
    """For each file and its GPU models, the first of these points that has it."""
    programs: dict[tuple[str, str], int] = {}
    for index in indices:
        for file, devices in store.files_at(index).items():
            programs.setdefault((file, ", ".join(sorted(one.name for one in devices))), index)
    return programs


def _runs_of(group: FileGroup) -> list[Result]:
    """The comparison reads these again, and then names any that are damaged."""
    try:
        return [result for source in group.ref for result in read_runs(source)]
    except RobustcmpError:
        if group.in_folder:
            return []
        raise


def _named(store: OpenStore, among: Sequence[int], name: str) -> list[int]:
    """The points that bear the newest label for which `name` stands, the newest first."""
    points = [store.points[index] for index in among]
    text = required_text("a point", name) or ""
    label = points[named_points(points, text, store.title)[-1]].label
    return [index for index in reversed(among) if store.points[index].label == label]


def _in_order(
    store: OpenStore, point: str | None, machines: Sequence[str | None], runs: Sequence[Result]
) -> tuple[list[int], Callable[[int], str]]:
    """The points in order of preference, and a function that says why one of them was taken."""

    def own_machines_first(indices: Sequence[int]) -> list[int]:
        """Of the points with one label, since another machine may have a fault of its own."""
        ranks = numbered(store.points[index].label for index in indices).tolist()
        is_other = (store.points[index].machine not in machines for index in indices)
        return [index for *_, index in sorted(zip(ranks, is_other, count(), indices))]

    every = range(len(store.points))
    if point is not None:
        return own_machines_first(_named(store, every, point)), lambda index: ""
    commit, whose = agreed(run.commit for run in runs), "the result's commit"
    if commit is None:
        with suppress(RobustcmpError):
            commit, whose = commit_of("HEAD"), "the checkout's commit"
    ancestors = nearest_ancestors(store.points, commit) if commit else []

    def reason(index: int) -> str:
        if commit is None:
            return ", the present level"
        if index in ancestors:
            return f", the nearest recorded ancestor of {whose} {short_commit(commit)}"
        return f", the present level, as git knows no recorded ancestor of {whose}"

    return own_machines_first(list(dict.fromkeys([*ancestors, *reversed(every)]))), reason


def _files_of_program(store: OpenStore, group: FileGroup, runs: Sequence[Result]) -> list[str]:
    """The store's files that are most likely to hold the program of these runs."""
    path = PurePosixPath(program_path(runs[0]) or runs[0].program or "")
    keys = {StateKey(short_name(state.benchmark), state.axes) for state in runs[0].states}

    def likeness(names: Sequence[Name]) -> tuple[bool, bool, int]:
        first = names[0]
        has_name = first.file == group.name
        if group.in_folder and first.in_folder:  # Files in folders meet by their paths alone.
            return has_name, has_name, 0
        own = PurePosixPath(first.program or "").parts
        is_program = bool(own) and path.parts[-len(own) :] == own
        may_be = is_program or not own or not path.parts or len(store.files) == 1
        stored = {StateKey(short_name(name.benchmark), name.axes) for name in names if may_be}
        return is_program, has_name, len(keys & stored)

    scores = {file: likeness(names) for file, names in store.files.items()}
    best = max(scores.values())
    return [file for file, score in scores.items() if score == best and any(score)]


def _former_name(store: OpenStore, run: Result) -> str | None:
    """The one file in which the run's program recorded the run's states, if there is one.

    A renamed file would otherwise pass for a new program, whose times are held against nothing.
    """
    keys = {StateKey(state.benchmark, state.axes) for state in run.states}
    shared = {
        file: keys & {StateKey(name.benchmark, name.axes) for name in names}
        for file, names in store.files.items()
        if run.program and names[0].program == run.program
    }
    files = [file for file, own in shared.items() if own]
    return files[0] if len(files) == 1 and shared[files[0]] == keys else None


def _first_point_with(
    store: OpenStore, order: Sequence[int], files: Sequence[str], runs: Sequence[Result]
) -> tuple[int, str] | None:
    """The first point that ran one of the files on the runs' GPU model, or else on any."""
    used = {state.device for state in runs[0].states}
    wanted = [device for id_, device in runs[0].devices.items() if id_ in used]
    fallback = None
    for index in order if files else ():
        present = store.files_at(index)
        own = [file for file in files if file in present]
        if len(own) > 1:
            raise RobustcmpError(
                f"{runs[0].path}: may be {own[0]} or {own[1]} of {store.title}; give it that name"
            )
        for file in own:
            if all(any(same_model(one, other) for other in present[file]) for one in wanted):
                return index, file
            fallback = fallback or (index, file)
    return fallback


def _side(
    store: OpenStore,
    runs: dict[str, list[Result]],
    indices: Sequence[int],
    reason: str,
    target: Target,
    is_folder: bool,
) -> StoreSide:
    first, *others = dict.fromkeys(store.points[index].label for index in indices)
    title = f"{store.title} at {first}{reason}"
    if len(target.machines) == 1 and target.machines[0] is not None:
        title += f", on {target.machines[0]}"
    if others:
        title += f"; programs that it lacks are taken at {', '.join(others)}"
    return StoreSide(ResultSet(title, runs, is_folder), store.take_warnings())
