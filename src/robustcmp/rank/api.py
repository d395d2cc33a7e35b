"""`robustcmp.rank`."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from robustcmp.compare.api import make_request
from robustcmp.compare.pairing.filters import Benchmarks
from robustcmp.compare.pairs import read_sides
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import program_of
from robustcmp.model.measurements import Result
from robustcmp.model.options import texts
from robustcmp.rank.race import RACE_FOLDER, Race
from robustcmp.rank.ranking import Ranking, make_ranking
from robustcmp.rank.standings import compare_with_the_best
from robustcmp.rank.timings import FILE, ResultTimings, Timings, find_baseline, timings_of
from robustcmp.readers.inputs import FileGroup, Input, Inputs, as_inputs, group_files, title_of
from robustcmp.readers.programs import Command, check_command, find_programs, split_command
from robustcmp.run.workspace import RoundOptions, Workspace
from robustcmp.support.execution import collector_paused, map_in_processes, usable_jobs
from robustcmp.support.files import PathLike, as_path
from robustcmp.support.process import HANG_AFTER


def rank(
    results: "Inputs | Mapping[str, Inputs] | None" = None,
    *,
    across: str | Sequence[str] = (),
    baseline: str | None = None,
    weight: str | Sequence[str] = (),
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    rename: Mapping[str, str] | str | Sequence[str] = (),
    ignore_axes: str | Sequence[str] = (),
    preset: str | None = None,
    config: PathLike | None = None,
    timing: str | None = None,
    margin: float | None = None,
    confidence: float | None = None,
    jobs: int = 1,
    command: Command | None = None,
    programs: str | Sequence[str] = (),
    arguments: str | Sequence[PathLike] = (),
    out: PathLike | None = None,
    budget: float | None = None,
    max_rounds: int | None = None,
    hang_after: float = HANG_AFTER,
    resume: bool = False,
) -> Ranking:
    """Put candidates in order of their times, and say which of them may be the best.

    The options from `benchmarks` on are those of `compare`, and from `command` on those of `run`.

    Args:
        results: Files, folders or DataFrames. Each is a candidate, or with `across` a repeated
            run. A mapping gives each candidate's name with its runs. Left out for a race.
        across: The axes that name the candidates; also "file", "benchmark" or "device".
        baseline: The candidate to beat.
        weight: Axes whose larger values count for more.
        command: Race this program across its axes; with `programs`, it launches each of them.
        programs: Race the programs that match these patterns.

    Raises:
        RobustcmpError: On bad input or options, or if there is nothing to rank.
    """
    return rank_with(locals(), lambda line: None)


def rank_with(options: Mapping[str, Any], announce: Callable[[str], None]) -> Ranking:
    """`options` go by the keywords of `rank`. `announce` hears of a race's progress."""
    across, weights = (_axis_names(name, options[name]) for name in ("across", "weight"))
    request = make_request({**options, "across": None}, reads_noise=False)
    baseline = options["baseline"] if options["baseline"] is None else str(options["baseline"])
    if options["command"] is None and not options["programs"]:
        if options["results"] is None or options["out"] is not None:
            raise RobustcmpError("give results to rank; or, for a race, programs or a command")
        return _rank_results(options["results"], across, weights, baseline, request)
    if options["results"] is not None or options["out"] is None:
        raise RobustcmpError("a race takes no results, and needs a folder for its own")
    commands = _commands(options["command"], options["programs"], options["arguments"])
    if options["programs"] and FILE not in across:
        across.insert(0, FILE)
    if not across:
        raise RobustcmpError("a race of one command needs the axes that name its candidates")
    limits = (options[name] for name in ("resume", "budget", "max_rounds", "hang_after"))
    with Workspace(RACE_FOLDER, RoundOptions(as_path(options["out"]), *limits), announce) as folder:
        return Race(folder, commands, across, weights, request).run(baseline)


def _axis_names(label: str, given: object) -> list[str]:
    names = (name.strip() for text in texts(label, given) for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _commands(
    command: Command | None, programs: str | Sequence[str], arguments: Command
) -> dict[str, list[str]]:
    launcher, words = split_command(command or ()), split_command(arguments)
    if patterns := texts("programs", programs):
        found = find_programs(patterns, Path(), has_launcher=bool(launcher))
        if not found:
            raise RobustcmpError(f"no program matches {' or '.join(map(repr, patterns))}")
        commands = {
            name: [*launcher, *split_command(Path(path)), *words] for name, path in found.items()
        }
    elif launcher:
        commands = {"result": [*launcher, *words]}
    else:
        raise RobustcmpError("the command is empty")
    check_command(next(iter(commands.values())))
    return commands


@collector_paused()
def _rank_results(
    results: Any,
    across: Sequence[str],
    weights: Sequence[str],
    baseline: str | None,
    request: Request,
) -> Ranking:
    groups = [
        (name, group)
        for name, runs in _candidates(results, across)
        for group in _groups(runs, across)
    ]
    request.selection.require_files([group.name for _, group in groups])
    groups = [one for one in groups if request.selection.accepts_file(one[1].name)]
    timings, errors = Timings(request.noise_model), []
    read, jobs = partial(_read_group, across, request), usable_jobs(request.jobs, len(groups))
    for runs, warnings, error in map_in_processes(read, groups, jobs):
        timings.warnings += warnings
        errors += [error] if error else []
        for run, found in runs:
            timings.add(found, run)
    if errors and not timings.names():
        raise RobustcmpError("; ".join(errors))
    request.selection.among(timings.catalogue).require_matches(timings.catalogue)
    baseline = find_baseline(baseline, timings.names()) if timings.names() else None
    table, settings = timings.table(weights, baseline), request.settings
    standings = compare_with_the_best(table.scores, 1 - settings.confidence)
    return make_ranking(
        table, standings, baseline, settings, warnings=request.warnings, errors=errors
    )


def _groups(inputs: Sequence[Input], across: Sequence[str]) -> list[FileGroup]:
    """The runs of each program."""
    paths = [one for one in inputs if isinstance(one, Path)]
    if race := next((path for path in paths if (path / RACE_FOLDER.record).exists()), None):
        raise RobustcmpError(f"{race}: holds a race; give its command again, with --resume")
    if FILE not in across or len(paths) < len(inputs) or any(map(Path.is_dir, paths)):
        return group_files(inputs, ())
    # Files that are given one by one are the candidates, as those in a folder are.
    by_name: dict[str, list[Path]] = {}
    for path in paths:
        by_name.setdefault(path.name, []).append(path)
    return [group for runs in by_name.values() for group in group_files(runs, ())]


def _read_group(
    across: Sequence[str], request: Request, named: tuple[str | None, FileGroup]
) -> tuple[list[tuple[Hashable, ResultTimings]], list[str], str | None]:
    """Each run's timings, the warnings, and the error of a file that stops no other."""
    (name, group), warnings = named, list[str]()
    try:
        runs, _ = read_sides(group, warnings)
    except RobustcmpError as error:
        if not group.in_folder:
            raise
        return [], warnings, str(error)
    file = group.name if group.in_folder or FILE in across else None
    timings = [timings_of(run, file, name, across, request) for run in runs]
    return list(zip(_passes(runs, group), timings, strict=True)), warnings, None


def _passes(runs: Sequence[Result], group: FileGroup) -> Iterator[Hashable]:
    """Each run's folder and its number there, so that a pass that lacks a file shifts no other."""
    depth, seen = group.name.count("/") + 1, Counter[tuple[str, ...]]()
    for run in runs:
        folder = run.path.parts[:-depth]
        seen[folder] += 1
        yield folder, seen[folder]


def _candidates(
    results: Any, across: Sequence[str]
) -> Iterator[tuple[str | None, Sequence[Input]]]:
    """Each candidate's name and runs; or all the runs at once, where `across` gives the names."""
    if isinstance(results, Mapping):
        if across:
            raise RobustcmpError("name the candidates either by a mapping or across axes")
        yield from ((str(name), as_inputs(runs, f"{name}'s")) for name, runs in results.items())
        return
    inputs = as_inputs(results)
    if across:
        yield None, inputs
    elif len(inputs) < 2:
        raise RobustcmpError(
            "give two or more results, or name the candidates with --across AXIS or --across file"
        )
    else:
        yield from zip(_short_names(inputs), ([one] for one in inputs), strict=True)


def _short_names(inputs: Sequence[Input]) -> list[str]:
    """Each path without the folders that all start with, and the names that all end with."""
    paths = [os.path.abspath(one) if isinstance(one, Path) else str(one) for one in inputs]  # noqa: PTH100
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise RobustcmpError(f"{twice[0]}: is given twice")
    parts = [PurePath(title_of(Path(path))).parts for path in paths]
    for end in 0, -1:
        while all(len(one) > 1 and one[end] == parts[0][end] for one in parts):
            parts = [one[1:] if end == 0 else one[:-1] for one in parts]
    names = ["/".join(one) for one in parts]
    short = list(map(program_of, names))
    return short if len(set(short)) == len(short) else names
