"""Learning each state's noise from runs of unchanged code."""

import math
from statistics import stdev

from robustcmp.engine.groups import read_sides
from robustcmp.engine.sampling import Sampler
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Device
from robustcmp.model.settings import TIMINGS
from robustcmp.noise.evidence import time_of
from robustcmp.noise.profile import Learnt, Profile, ProfileKey
from robustcmp.noise.runs import common_basis, reduce_run
from robustcmp.pairing.checks import device_warnings
from robustcmp.pairing.devices import MODEL_PROPERTIES, DevicePlan
from robustcmp.pairing.inputs import FileGroup
from robustcmp.pairing.states import Pair, index_states
from robustcmp.rules.bootstrap.decide import timed_runs


def learn_profile(groups: list[FileGroup]) -> tuple[Profile, tuple[str, ...]]:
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
