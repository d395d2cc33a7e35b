"""Noise profiles: each state's noise between runs, as measured on unchanged code."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Self, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.model.keys import StateKey, short_name
from robustcmp.model.measurements import Device, Measurement, is_time, same_model
from robustcmp.model.rows import Row
from robustcmp.stats.estimate import NO_SPREAD, Spread
from robustcmp.support import units

# Code whose time has since changed by this factor has other noise, so its entry does not count.
STALE_FACTOR = 2.0


# The text is a timing. The state has no device, and no file if it was learnt from single files.
ProfileKey: TypeAlias = tuple[StateKey, str]


class StateNoise(NamedTuple):
    time: float
    noise: float  # This is the standard deviation of the log time among runs.
    runs: int  # This is one more than the degrees of freedom of that deviation.

    @classmethod
    def of(cls, time: float, spread: Spread) -> Self:
        return cls(time, math.sqrt(spread.squares / spread.dof), spread.dof + 1)

    @property
    def spread(self) -> Spread:
        return Spread(self.noise**2 * (self.runs - 1), self.runs - 1)


class Profile(NamedTuple):
    devices: tuple[Device, ...]
    # The outer key is without its file, and the inner key is the file.
    states: Mapping[ProfileKey, Mapping[str | None, StateNoise]]
    names_count: bool = False  # This is set where the files that are compared come from folders.

    @classmethod
    def of(cls, devices: tuple[Device, ...], learnt: Mapping[ProfileKey, StateNoise]) -> Self:
        states: dict[ProfileKey, dict[str | None, StateNoise]] = {}
        for (key, timing), entry in learnt.items():
            states.setdefault((replace(key, file=None), timing), {})[key.file] = entry
        return cls(devices, states)

    def spread(self, file: str, occurrence: int, run: Measurement) -> Spread:
        """What is known of a state's noise; nothing, if it is not in the profile."""
        if run.device and not any(same_model(run.device, known) for known in self.devices):
            names = ", ".join(device.name for device in self.devices) or "no GPU"
            raise RobustcmpError(
                f"{run.path}: ran on {run.device.name}, but the noise profile is of another "
                f"GPU model ({names}); calibrate again on this one"
            )
        key = StateKey(run.state.benchmark, run.state.axes, occurrence=occurrence)
        learnt = self._find(file, key, run.timing)
        time = run.summary and (run.summary.median or run.summary.mean)
        if learnt and is_time(time) and 1 / STALE_FACTOR < time / learnt.time < STALE_FACTOR:
            return learnt.spread
        return NO_SPREAD

    def gaps(self, file: str, rows: Iterable[Row]) -> Iterator[str]:
        """A warning, if the profile lacks any of these timed rows."""
        lacking = [
            row
            for row in rows
            if row.change is not None and not self._find(file, StateKey.of(row), row.timing)
        ]
        if lacking:
            yield (
                f"{file}: the noise profile lacks {units.count(len(lacking), 'state')}, such as "
                f"{lacking[0].benchmark} {lacking[0].state}; their noise is inferred"
            )

    def _find(self, file: str, key: StateKey, timing: str) -> StateNoise | None:
        # A profile that release 0.1.0 wrote knows a pytest test by its short name.
        names = key.benchmark, short_name(key.benchmark)
        found = (self.states.get((replace(key, benchmark=x, file=None), timing)) for x in names)
        files = next(filter(None, found), None) or {}
        # Programs often share benchmark names, so a file's name tells them apart where it must.
        if len(files) == 1 and (None in files or not self.names_count):
            return next(iter(files.values()))
        return files.get(file)
