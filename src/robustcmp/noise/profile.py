"""Noise profiles: each state's noise between runs, as measured on unchanged code."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Device, Measurement, Scalar, is_time
from robustcmp.model.rows import Row
from robustcmp.pairing.devices import same_model
from robustcmp.stats.estimate import Spread
from robustcmp.support import units


class ProfileKey(NamedTuple):
    file: str | None  # None where the profile was learnt from single files
    benchmark: str
    axes: frozenset[tuple[str, Scalar]]
    occurrence: int
    timing: str


class Learnt(NamedTuple):
    time: float
    noise: float  # the deviation of the log time among runs
    runs: int


@dataclass(frozen=True, slots=True)
class Profile:
    devices: tuple[Device, ...]
    states: Mapping[tuple[Any, ...], Mapping[str | None, Learnt]]  # by key without file, then file
    names_count: bool = False  # whether the files compared have their names from a folder

    @classmethod
    def of(cls, devices: tuple[Device, ...], learnt: Mapping[ProfileKey, Learnt]) -> Self:
        states: dict[tuple[Any, ...], dict[str | None, Learnt]] = {}
        for key, entry in learnt.items():
            states.setdefault(_spelled_one_way(key), {})[key.file] = entry
        return cls(devices, states)

    def spread(self, file: str, occurrence: int, run: Measurement) -> Spread:
        """What is known of a state's noise; nothing, if it is not in the profile."""
        if run.device and not any(same_model(run.device, known) for known in self.devices):
            names = ", ".join(device.name for device in self.devices) or "no GPU"
            raise RobustcmpError(
                f"{run.path}: ran on {run.device.name}, but the noise profile is of another "
                f"GPU model ({names}); calibrate again on this one"
            )
        axes = frozenset(axis[:2] for axis in run.state.axes)
        learnt = self._find(ProfileKey(file, run.state.benchmark, axes, occurrence, run.timing))
        time = run.summary and (run.summary.median or run.summary.mean)
        if learnt is None or not is_time(time) or not 0.5 < time / learnt.time < 2:
            return Spread()  # code that has since changed this much has other noise
        return Spread(learnt.noise**2 * (learnt.runs - 1), learnt.runs - 1)

    def gaps(self, file: str, rows: Iterable[Row]) -> Iterator[str]:
        """A warning, if the profile lacks any of these timed rows."""
        lacking = [
            row
            for row in rows
            if row.change is not None
            and not self._find(
                ProfileKey(
                    file, row.benchmark, frozenset(row.axes.items()), row.occurrence, row.timing
                )
            )
        ]
        if lacking:
            yield (
                f"{file}: the noise profile lacks {units.count(len(lacking), 'state')}, such as "
                f"{lacking[0].benchmark} {lacking[0].state}; their noise is inferred"
            )

    def _find(self, key: ProfileKey) -> Learnt | None:
        files = self.states.get(_spelled_one_way(key), {})
        # Programs often share benchmark names, so a file's name tells them apart where it must.
        if len(files) == 1 and (None in files or not self.names_count):
            return next(iter(files.values()))
        return files.get(key.file)


def _spelled_one_way(key: ProfileKey) -> tuple[Any, ...]:
    """The key without its file. A tool that saves JSON again may turn 8 into 8.0 or "8"."""
    axes = frozenset((name, number_or_text(value)) for name, value in key.axes)
    return key.benchmark, axes, key.occurrence, key.timing


def number_or_text(value: Scalar) -> Scalar:
    try:
        number = float(value)
    except (OverflowError, ValueError):
        return value
    if not abs(number) < 2**53:  # beyond, a float would merge different values
        return str(value)
    return int(number) if number.is_integer() else number
