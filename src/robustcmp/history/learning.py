"""Each state's noise between runs, as the recent points of a store show it."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.fitting import Fitted, fit_track
from robustcmp.history.gathering import gather
from robustcmp.history.recording import PROCESSOR
from robustcmp.history.subjects import make_roster
from robustcmp.history.tracks import make_tracks
from robustcmp.judge.profile import Profile, ProfileKey, StateNoise
from robustcmp.model.measurements import Device
from robustcmp.model.settings import TIMINGS, Settings
from robustcmp.stats.estimate import Spread
from robustcmp.stats.repeats import centre_group, robust_scale
from robustcmp.support.files import PathLike

_RECENT_VALUES = 30  # of each series. Noise changes with the code and with the machines.
_RISK = 0.001  # that a flat series is cut, which would make its noise look a little smaller


def profile_from_stores(
    stores: Sequence[PathLike], timings: Sequence[str] = TIMINGS
) -> tuple[Profile, tuple[str, ...]]:
    """The profile, and warnings. Changes, disturbed points and machines' offsets are no noise."""
    found = gather(stores)
    devices: dict[str, Device] = {}
    learnt: dict[ProfileKey, StateNoise] = {}
    for timing in timings:
        request = Request(settings=Settings(timing=timing))
        for track in make_tracks(found, make_roster(found, request)):
            fitted = fit_track(track, request.settings, _RISK)
            for member, entry in zip(track.members, _learnt(fitted), strict=True):
                name = member.name
                if entry is None or member.subject.metric is not None:
                    continue
                key = ProfileKey(
                    name.file if name.in_folder or name.program else None,
                    name.benchmark,
                    frozenset(member.subject.axes.items()),
                    name.occurrence,
                    "cpu" if name.quantity == PROCESSOR else name.quantity or timing,
                )
                # Several GPU models share an entry: the noisiest.
                learnt[key] = max(entry, learnt.get(key, entry), key=lambda one: one.noise)
                if name.device:
                    devices[name.device.name] = name.device
    if not learnt:
        raise RobustcmpError("learning noise from a store needs two or more points of one machine")
    left_out = (f"{error}; left out" for error in found.errors)
    return Profile.of(tuple(devices.values()), learnt), (*found.warnings, *left_out)


def _learnt(fitted: Fitted) -> Iterator[StateNoise | None]:
    """Each machine's values count about their own mean, as repeated runs do in `calibrate`."""
    levels, machines = fitted.levels(), fitted.setups.machines
    expected = np.nan_to_num(fitted.track.inferred_noise)
    for row, logs in enumerate(fitted.logs):
        columns = np.flatnonzero(~np.isnan(logs))[-_RECENT_VALUES:]
        groups: dict[int, list[float]] = {}
        residuals = (logs - levels[row])[columns].tolist()
        for machine, residual in zip(machines[columns].tolist(), residuals, strict=True):
            groups.setdefault(machine, []).append(residual)
        scale = robust_scale(list(groups.values()), expected.item(row))
        spread = reduce(Spread.plus, (centre_group(own, scale).spread for own in groups.values()))
        time = math.exp(fitted.bases[row] + levels[row, columns[-1]])
        yield StateNoise.of(time, spread) if spread.dof else None
