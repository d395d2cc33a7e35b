"""Learning each state's noise from runs of unchanged code."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from robustcmp.compare.groups import read_sides
from robustcmp.compare.pairing.checks import device_warnings, like_warnings
from robustcmp.compare.pairing.devices import MODEL_PROPERTIES, DevicePlan
from robustcmp.compare.pairing.inputs import FileGroup
from robustcmp.compare.pairing.states import Pair, index_states
from robustcmp.compare.sampling import Sampler
from robustcmp.errors import RobustcmpError
from robustcmp.judge.disturbed import find_disturbed
from robustcmp.judge.evidence import Prior, centre_sides, usual_scale
from robustcmp.judge.profile import Profile, ProfileKey, StateNoise
from robustcmp.judge.runs import common_basis, reduce_run, timed_runs
from robustcmp.model.measurements import Device, Measurement, Result
from robustcmp.model.settings import TIMINGS
from robustcmp.stats.estimate import NO_SPREAD
from robustcmp.stats.steps import SHORTEST_LEVEL, find_step
from robustcmp.support import units


class _Fit(NamedTuple):
    """One timing of one state, over all runs."""

    noise: StateNoise
    step: Path | None  # This is the first run after a step.
    odd: list[Path | None]


def learn_profile(groups: list[FileGroup]) -> tuple[Profile, tuple[str, ...]]:
    warnings: list[str] = []
    devices: dict[str, Device] = {}
    learnt: dict[ProfileKey, StateNoise] = {}
    for group in groups:
        results, _ = read_sides(group, warnings)
        file = group.name if group.in_folder else None
        for key, noise, device in _learn_states(results, file, warnings):
            # Several cards of one model share an entry, and the noisiest counts.
            learnt[key] = max(noise, learnt.get(key, noise), key=lambda one: one.noise)
            if device:
                model = {p: v for p, v in device.properties.items() if p in MODEL_PROPERTIES}
                devices[device.name] = Device(0, device.name, model)
    if not learnt:
        raise RobustcmpError("calibrating needs two or more different runs of the same states")
    return Profile.of(tuple(devices.values()), learnt), tuple(dict.fromkeys(warnings))


def _learn_states(
    results: Sequence[Result], file: str | None, warnings: list[str]
) -> Iterator[tuple[ProfileKey, StateNoise, Device | None]]:
    index = index_states(results)
    warnings += device_warnings((Pair(0, runs, ()) for runs in index.values()), DevicePlan())
    meetings = [Pair(0, runs[:1], runs[1:]) for runs in index.values() if len(runs) > 1]
    warnings += like_warnings(meetings, different_machines=True)
    disturbed = find_disturbed(results, TIMINGS[0])
    if _is_short_level([one.path for one in disturbed], results):
        disturbed = []
    prior = Prior(disturbed={one.path for one in disturbed})
    fits: dict[object, _Fit] = {}
    for timing in TIMINGS:
        sampler = Sampler(timing)
        for key, recordings in index.items():
            if len(timed := timed_runs(sampler.measure(recordings))) > 1:
                fit = _fit(timed, prior)
                fits.setdefault(key, fit)  # The warnings speak of each state's first timing.
                name = ProfileKey(file, key.benchmark, key.axes, key.occurrence, timed[0].timing)
                yield name, fit.noise, timed[0].device
        warnings += sampler.warnings()
    steps = Counter(fit.step for fit in fits.values() if fit.step)
    odd = Counter(path for fit in fits.values() for path in fit.odd)
    warnings += [one.warning() for one in disturbed if odd.pop(one.path, 0)]
    warnings += [
        f"{path}: is odd in {units.count(size, 'state')}, and is left out there"
        for path, size in odd.items()
    ]
    warnings += [
        f"{path}: the times take a step from this run on, in {units.count(size, 'state')}; "
        "did the code or the machine change? The step is not counted as noise"
        for path, size in steps.items()
    ]


def _is_short_level(paths: Sequence[Path], results: Sequence[Result]) -> bool:
    """Whether these are the first or the last few runs, which a step sets apart from the rest."""
    ends = results[: len(paths)], results[-len(paths) :]
    return len(paths) >= SHORTEST_LEVEL and any([run.path for run in end] == paths for end in ends)


def _fit(timed: Sequence[Measurement], prior: Prior) -> _Fit:
    basis = common_basis(timed)
    runs = [reduce_run(run, basis, seed=0) for run in timed]
    step = find_step([math.log(run.centre) for run in runs], usual_scale(runs, prior))
    levels = [runs] if step is None else [runs[:step], runs[step:]]
    groups, spread, odd = centre_sides(levels, prior), NO_SPREAD, []
    for level, group in zip(levels, groups, strict=True):
        spread = spread.plus(group.spread)
        odd += [level[place].measurement.path for place in group.odd]
    noise = StateNoise.of(math.exp(groups[-1].centre), spread)
    return _Fit(noise, None if step is None else timed[step].path, odd)
