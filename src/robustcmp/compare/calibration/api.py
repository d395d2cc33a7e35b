"""`robustcmp.calibrate`, which learns each state's noise from runs of unchanged code."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustcmp.compare.calibration.profile_format import profile_json
from robustcmp.compare.pairing.checks import device_warnings, like_warnings
from robustcmp.compare.pairing.states import DeviceChoice, Pair, index_states
from robustcmp.compare.pairs import read_sides
from robustcmp.compare.sampling import Sampler, disturbed_runs
from robustcmp.errors import RobustcmpError
from robustcmp.history.location import is_store
from robustcmp.judge.evidence import Prior, centre_sides, usual_scale
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel
from robustcmp.judge.profile import Profile, ProfileKey, StateNoise
from robustcmp.judge.runs import common_basis, reduce_run, summarize_all, timed_runs
from robustcmp.model.measurements import MODEL_PROPERTIES, Device, Result, RunSummary
from robustcmp.model.settings import TIMINGS
from robustcmp.readers.inputs import FileGroup, group_files
from robustcmp.stats.estimate import NO_SPREAD
from robustcmp.stats.repeats import SHORTEST_LEVEL, find_step
from robustcmp.support import units
from robustcmp.support.files import (
    PathLike,
    Runs,
    as_path,
    as_paths,
    require_writable,
    write_atomically,
)


def calibrate(runs: Runs, output: PathLike) -> tuple[str, ...]:
    """Write a noise profile for `compare(..., noise=output)`, and return any warnings.

    `runs` are two or more result files, or folders, of the same code on one GPU model, in the
    order in which they ran. They may instead be stores that `record` wrote.
    """
    target = as_path(output)
    require_writable(target)
    paths = as_paths(runs)
    # A store may be a URI, which would not survive being made a path.
    locations = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    if locations and all(map(is_store, locations)):
        _spare(paths, target)
        from robustcmp.history.levels import profile_from_stores  # This is slow to import.

        profile, warnings = profile_from_stores(locations)
    else:
        groups = group_files(paths, ())
        _spare([path for group in groups for path in group.ref if isinstance(path, Path)], target)
        profile, warnings = learn_profile(groups)
    write_atomically(target, profile_json(profile))
    return warnings


def _spare(inputs: Iterable[Path], target: Path) -> None:
    if any(path.resolve() == target.resolve() for path in inputs):
        raise RobustcmpError(f"{target}: is one of the runs; write the profile elsewhere")


class _Fit(NamedTuple):
    """One timing of one state, over all runs."""

    noise: StateNoise
    step: str | None  # The first run after a step.
    outliers: list[str]


def learn_profile(
    groups: list[FileGroup], model: NoiseModel = DEFAULT_MODEL
) -> tuple[Profile, tuple[str, ...]]:
    warnings: list[str] = []
    devices: dict[str, Device] = {}
    learnt: dict[ProfileKey, StateNoise] = {}
    for group in groups:
        results, _ = read_sides(group, warnings)
        file = group.name if group.in_folder else None
        for key, noise, device in _learn_states(results, file, model, warnings):
            # Several cards of one model share an entry, and the noisiest counts.
            learnt[key] = max(noise, learnt.get(key, noise), key=lambda one: one.noise)
            if device:
                hardware = {p: v for p, v in device.properties.items() if p in MODEL_PROPERTIES}
                devices[device.name] = Device(0, device.name, hardware)
    if not learnt:
        raise RobustcmpError("calibrating needs two or more different runs of the same states")
    return Profile.of(tuple(devices.values()), learnt), tuple(dict.fromkeys(warnings))


def _learn_states(
    results: Sequence[Result], file: str | None, model: NoiseModel, warnings: list[str]
) -> Iterator[tuple[ProfileKey, StateNoise, Device | None]]:
    index = index_states(results)
    warnings += device_warnings((Pair(0, runs, ()) for runs in index.values()), DeviceChoice())
    meetings = [Pair(0, runs[:1], runs[1:]) for runs in index.values() if len(runs) > 1]
    warnings += like_warnings(meetings, different_machines=True)
    disturbed = disturbed_runs(results, TIMINGS[0], model)
    if _is_short_level([one.source for one in disturbed], results):
        disturbed = []
    prior = Prior(model=model, disturbed={one.source for one in disturbed})
    fits: dict[object, _Fit] = {}
    for timing in TIMINGS:
        sampler = Sampler(timing)
        for key, recordings in index.items():
            measured = sampler.measure(recordings)
            if len(timed := timed_runs(summarize_all(measured))) > 1:
                fit = _fit(timed, prior)
                fits.setdefault(key, fit)  # The warnings speak of each state's first timing.
                name = replace(key, file=file, device=None), timed[0].timing
                yield name, fit.noise, measured[0].device
        warnings += sampler.warnings()
    steps = Counter(fit.step for fit in fits.values() if fit.step)
    outliers = Counter(path for fit in fits.values() for path in fit.outliers)
    warnings += [one.warning() for one in disturbed if outliers.pop(one.source, 0)]
    warnings += [
        f"{path}: is odd in {units.count(size, 'state')}, and is left out there"
        for path, size in outliers.items()
    ]
    warnings += [
        f"{path}: the times take a step from this run on, in {units.count(size, 'state')}; "
        "did the code or the machine change? The step is not counted as noise"
        for path, size in steps.items()
    ]


def _is_short_level(paths: Sequence[str], results: Sequence[Result]) -> bool:
    """Whether these are the first or the last few runs, which a step sets apart from the rest."""
    ends = results[: len(paths)], results[-len(paths) :]
    return len(paths) >= SHORTEST_LEVEL and any(
        [str(run.path) for run in end] == paths for end in ends
    )


def _fit(timed: Sequence[RunSummary], prior: Prior) -> _Fit:
    basis = common_basis(timed)
    runs = [reduce_run(run, basis) for run in timed]
    step = find_step([math.log(run.centre) for run in runs], usual_scale(runs, prior))
    levels = [runs] if step is None else [runs[:step], runs[step:]]
    groups, spread, outliers = centre_sides(levels, prior), NO_SPREAD, []
    for level, group in zip(levels, groups, strict=True):
        spread = spread.plus(group.spread)
        outliers += [level[index].summary.source for index in group.outliers]
    noise = StateNoise.of(math.exp(groups[-1].centre), spread)
    return _Fit(noise, None if step is None else timed[step].source, outliers)
