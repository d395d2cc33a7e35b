"""A store's level at a point, as the recorded runs behind it. The usual judge then reads those."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np

from robustcmp.compare.request import Request
from robustcmp.history import recording
from robustcmp.history.gathering import gather_store
from robustcmp.history.levels import Level, levels_at
from robustcmp.history.recording import Name
from robustcmp.history.run_rows import STATE_COLUMNS, Cells, state_from
from robustcmp.history.store import Store
from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import BYTES, Device, PastNoise, Result, State
from robustcmp.support import units
from robustcmp.support.files import PathLike

# With this many points the level's own error widens an interval by 6%, so more are not worth
# reading. The others still tell of the noise.
_MOST_POINTS = 8
FEWEST_FOR_A_COMMON_JUMP = 3


class Jump(Enum):
    """What counts where a point alone lies apart from its level."""

    IN_DOUBT = auto()  # Either may be right, unless the newest point fell.
    NAMED = auto()  # The user chose the point, so a jump counts unless later points undid it.
    PASSED = auto()  # The other side shows that the level is right.
    LASTS = auto()  # The other side shows that the point is right.


class Target(NamedTuple):
    """What the other side is held against."""

    machines: tuple[str | None, ...] = ()  # It ran on one of these, or else on any running one.
    jump: Jump = Jump.NAMED


class _Scaling(NamedTuple):
    """How one point's run of a state enters the comparison."""

    factor: float = 1.0  # It takes the times from that point's machine to the target.
    past: PastNoise | None = None


class _StoredRun(NamedTuple):
    tool: str
    tool_revision: str | None
    states: dict[tuple[StateKey, int | None], tuple[Name, list[Cells]]]  # By key and device id.


class OpenStore:
    def __init__(self, location: PathLike, request: Request, later: Sequence[Result] = ()) -> None:
        store = Store(location)
        self.title = store.title
        self.found = gather_store(store, later)
        self.points = [reading.point for reading in self.found.readings]
        # Filters and renames are left to the comparison, which applies them as to any results.
        self._request = Request(settings=request.settings, noise_model=request.noise_model)
        self._levels: dict[int, dict[tuple[StateKey, str | None], Level]] = {}
        self._runs: dict[int, dict[str, list[_StoredRun]]] = {}
        self._files_at: dict[int, dict[str, list[Device]]] = {}
        self._doubts: Counter[str] = Counter()  # Each with the number of states that it concerns.

    @cached_property
    def files(self) -> dict[str, list[Name]]:
        files = defaultdict(list)
        for name in self.found.names:
            files[name.file].append(name)
        return dict(files)

    def files_at(self, index: int) -> dict[str, list[Device]]:
        """The files of a point, each with the GPU models that it ran on."""
        if index not in self._files_at:
            files = self._files_at[index] = {}
            for row in np.unique(self.found.readings[index].names).tolist():
                name = self.found.names[row]
                devices = files.setdefault(name.file, [])
                if name.device and name.device not in devices:
                    devices.append(name.device)
        return self._files_at[index]

    def machines_for(
        self, machine: str | None, results: Sequence[Result]
    ) -> tuple[str | None, ...]:
        """The machine that the user or the results name, else those with the results' CPU."""
        if machine is not None:
            self.found.on_machine(machine, self.title)
            return (machine,)
        hosts = [result.host for result in results if result.host]
        names, cpus = {one.name for one in hosts}, {one.cpu for one in hosts}
        named = [one.machine for one in self.points if one.machine and one.machine in names]
        alike = [one.machine for one in self.points if one.cpu and one.cpu in cpus]
        return tuple(dict.fromkeys(named or alike))

    def level_runs(
        self, index: int, file: str, target: Target, rival: int | None = None
    ) -> list[Result]:
        """The runs of one program that show each state's level at a point.

        The states are those of that point. A `rival` is the other side's point in this store,
        which keeps the runs that lie nearer to it, so that no run is on both sides.
        """
        levels, own_runs = self._levels_at(index), self._runs_at(index)[file]
        wanted: dict[int, dict[StateKey, _Scaling]] = defaultdict(dict)
        for key in {key for run in own_runs for key, _ in run.states}:
            for column, scaling in self._sources(levels.get((key, None)), index, target, rival):
                wanted[column][key] = scaling
        on_target = [i for i, one in enumerate(self.points) if one.machine in target.machines]
        host = self.found.readings[max(on_target, default=index)].host
        results = []
        for column in sorted(wanted, key=lambda column: abs(column - index)):
            for run in self._runs_at(column).get(file, ()):
                found = list(self._states(run, wanted[column], column, index))
                # The runs stand for one point, so they all bear its tool and its host.
                result = Result(
                    path=Path(f"{self.title} at {self.points[column].label}", file),
                    tool=own_runs[0].tool,
                    tool_revision=own_runs[0].tool_revision,
                    devices={device.id: device for _, device in found if device},
                    states=tuple(state for state, _ in found),
                    host=host and host._replace(name=None),
                )
                results += [result] if found else []
        return results

    def _states(
        self, run: _StoredRun, wanted: Mapping[StateKey, _Scaling], column: int, index: int
    ) -> Iterator[tuple[State, Device | None]]:
        """The wanted states of a run of the point `column`, for the level at the point `index`."""
        levels = self._levels_at(index)
        for (key, _), (name, rows) in run.states.items():
            if key in wanted:
                # Memory has levels of its own, which need not start where those of the time do.
                kept = [
                    row
                    for row in rows
                    if row["unit"] != BYTES
                    or column == index
                    or _shows(levels.get((key, row["quantity"])), column)
                ]
                factor, past = wanted[key]
                state = state_from(name, kept or rows, self._request.settings.timing, factor)
                device = name.device and replace(name.device, id=state.device or 0)
                yield state._replace(past_noise=past), device

    def take_warnings(self) -> list[str]:
        """Those of reading the store, and the doubts about the levels since the last call."""
        found = [*self.found.warnings, *(f"{error}; left out" for error in self.found.errors)]
        counted, self._doubts = self._doubts.items(), Counter()
        return found + [text.replace("{}", units.count(size, "state"), 1) for text, size in counted]

    def common_rise(self, index: int) -> float:
        """How far most series lie above their levels at this point in log time, or else zero."""
        jumps = [one.jump for one in self._levels_at(index).values() if one.metric is None]
        return max(median_low(jumps), 0.0) if len(jumps) >= FEWEST_FOR_A_COMMON_JUMP else 0.0

    def _sources(
        self, level: Level | None, index: int, target: Target, rival: int | None
    ) -> Iterator[tuple[int, _Scaling]]:
        """The points whose runs stand for a level, each with the factor to the target machine."""
        if level is None:  # The point has no time of this state.
            yield index, _Scaling()
            return
        on_own = {
            column: value
            for column, value in zip(level.columns, level.expected, strict=True)
            if (rival is None or abs(column - index) < abs(column - rival))
            and not (level.jump and column == index)
        }
        values = self._on_machines(level, target, is_between_points=rival is not None)
        jumped = [value * math.exp(level.jump) for value in values]
        if _jump_counts(level, target.jump):
            values, on_own = jumped, {}
        elif level.jump and target.jump is not Jump.PASSED:
            values += jumped
            way, label = "rose" if level.jump > 0 else "fell", self.points[index].label
            self._doubts[f"{{}} {way} at {label} alone, so either level may be right"] += 1
        on_own = on_own or {index: level.value * math.exp(level.jump)}
        columns, low, high = list(on_own)[:_MOST_POINTS], min(values), max(values)
        # The judge measures the noise among the runs that it gets, so those do not count twice.
        squares, dof = level.spread
        further = max(dof - len(columns) + 1, 0)
        past = PastNoise(further and squares * further / dof, further, math.log(high / low) / 2)
        for column in columns:
            yield column, _Scaling(math.sqrt(low * high) / on_own[column], past)

    def _on_machines(self, level: Level, target: Target, is_between_points: bool) -> list[float]:
        """What the level may be on the machines that the other side may have run on."""
        known = level.by_machine
        chosen = (
            [known[one] for one in target.machines if one in known]
            or [one for one in known.values() if one.is_running]
            or [next(iter(known.values()))]
        )
        values = [one.value for one in chosen]
        margin = 1 + self._request.settings.margin
        if max(values) > min(values) * margin:
            self._doubts[
                f"the machines differ in {{}}, and the result may be from any of {self.title}; "
                "--machine gives sharper verdicts"
            ] += 1
        if any(not 1 / margin < one.if_all_machine / one.value < margin for one in chosen):
            self._doubts[
                "{} moved at a change of machine, by more than the machine plausibly explains"
            ] += 1
            # Between two points, that move is a finding, as it is in a history.
            values += [] if is_between_points else [one.if_all_machine for one in chosen]
        return values

    def _levels_at(self, index: int) -> dict[tuple[StateKey, str | None], Level]:
        if index not in self._levels:
            levels = levels_at(self.found, self._request, index)
            self._levels[index] = {(one.name.key, one.metric): one for one in levels}
        return self._levels[index]

    def _runs_at(self, index: int) -> dict[str, list[_StoredRun]]:
        """The runs of a point by their files. Each counts once, however often it was recorded."""
        if index not in self._runs:
            runs: dict[tuple[str, int], _StoredRun] = {}
            for part in self.found.readings[index].recordings:
                known = {run for _, run in runs}
                with recording.opened(*part.file) as file:
                    columns = [*STATE_COLUMNS, "run_id", "tool", "tool_revision"]
                    rows = recording.read_columns(file, columns).to_pylist()
                factors = [1.0] * len(rows) if part.factors is None else part.factors.tolist()
                for row, number, factor in zip(rows, part.names.tolist(), factors, strict=True):
                    row["factor"] = factor
                    if row["run_id"] not in known:
                        name, key = self.found.names[number], self._keys[number]
                        empty = _StoredRun(row["tool"] or "", row["tool_revision"], {})
                        states = runs.setdefault((name.file, row["run_id"]), empty).states
                        states.setdefault((key, row["device_id"]), (name, []))[1].append(row)
            self._runs[index] = {}
            for (file_name, _), run in runs.items():
                self._runs[index].setdefault(file_name, []).append(run)
        return self._runs[index]

    @cached_property
    def _keys(self) -> list[StateKey]:
        return [name.key for name in self.found.names]


def _jump_counts(level: Level, jump: Jump) -> bool:
    """A disturbance makes a run slower, so a fall needs no second point."""
    if not level.jump or jump is Jump.PASSED:
        return False
    is_trusted = jump is Jump.NAMED or level.jump < 0
    return jump is Jump.LASTS or (level.is_unconfirmed and is_trusted)


def _shows(level: Level | None, column: int) -> bool:
    """Whether a point has the amount of memory that the chosen point has."""
    return level is not None and not level.jump and column in level.columns
