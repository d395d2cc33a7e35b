"""Learning each state's noise from runs of unchanged code."""

import math
from statistics import stdev

from robustcmp.errors import RobustcmpError
from robustcmp.files import require_writable, write_whole
from robustcmp.model import Device
from robustcmp.pairing.checks import device_warnings
from robustcmp.pairing.devices import MODEL_PROPERTIES, DevicePlan
from robustcmp.pairing.inputs import FileGroup, PathLike, Runs, as_path, as_paths, group_files
from robustcmp.pairing.states import Pair, index_states
from robustcmp.pipeline import Sampler, read_sides
from robustcmp.rules.bootstrap import timed_runs
from robustcmp.rules.evidence import time_of
from robustcmp.rules.profile import Learnt, Profile, ProfileKey
from robustcmp.rules.runs import common_basis, reduce_run
from robustcmp.settings import TIMINGS


def calibrate(runs: Runs, output: PathLike) -> tuple[str, ...]:
    """Write a noise profile for `compare(..., noise=output)`, and return any warnings.

    `runs` are two or more result files, or folders, of the same code on one GPU model.
    """
    paths, target = as_paths(runs), as_path(output)
    require_writable(target)
    groups = group_files(paths, ())
    if any(path.resolve() == target.resolve() for group in groups for path in group.ref):
        raise RobustcmpError(f"{target}: is one of the runs; write the profile elsewhere")
    profile, warnings = _learn(groups)
    write_whole(target, profile.to_json())
    return warnings


def _learn(groups: list[FileGroup]) -> tuple[Profile, tuple[str, ...]]:
    warnings: list[str] = []
    devices: dict[str, Device] = {}
    learnt: dict[ProfileKey, Learnt] = {}
    for group in groups:
        results, _ = read_sides(group, warnings)
        index = index_states(results)
        warnings += device_warnings((Pair(0, runs, ()) for runs in index.values()), DevicePlan())
        for timing in TIMINGS:
            sampler = Sampler(timing)
            for key, recordings in index.items():
                timed = timed_runs(sampler.measure(recordings))
                if len(timed) < 2:
                    continue
                basis = common_basis(timed)
                runs = [reduce_run(run, basis, seed=0) for run in timed]
                entry = Learnt(time_of(runs), stdev(math.log(r.centre) for r in runs), len(runs))
                file = group.name if group.in_folder else None
                name = ProfileKey(file, key.benchmark, key.axes, key.occurrence, timed[0].timing)
                # Several cards of one model share an entry: the noisiest.
                learnt[name] = max(entry, learnt.get(name, entry), key=lambda one: one.noise)
                if device := timed[0].device:
                    model = {p: v for p, v in device.properties.items() if p in MODEL_PROPERTIES}
                    devices[device.name] = Device(0, device.name, model)
            warnings += sampler.warnings()
    if not learnt:
        raise RobustcmpError("calibrating needs two or more different runs of the same states")
    return Profile.of(tuple(devices.values()), learnt), tuple(dict.fromkeys(warnings))
