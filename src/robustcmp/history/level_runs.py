"""A store's level at a point, as the recorded runs behind it. The usual judge then reads those."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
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


class Target(NamedTuple):
    """What the other side is held against."""

    machines: tuple[str | None, ...] = ()  # It ran on one of these. None at all stands for any.
    trusts_point: bool = True  # If not, a rise that only the point itself shows may be a spike.


class _Scaling(NamedTuple):
    """How one point's run of a state enters the comparison."""

    factor: float = 1.0  # It takes the times from that point's machine to the target.
    past: PastNoise | None = None


class _StoredRun(NamedTuple):
    tool: str
    tool_revision: str | None
    states: dict[tuple[StateKey, int | None], tuple[Name, list[Cells]]]  # By key and device id.


class OpenStore:
    def __init__(self, location: PathLike, request: Request) -> None:
        store = Store(location)
        self.title = store.title
        self.found = gather_store(store)
        self.points = [reading.point for reading in self.found.readings]
        # Filters and renames are left to the comparison, which applies them as to any results.
        self._request = Request(settings=request.settings, noise_model=request.noise_model)
        self._levels: dict[int, dict[tuple[StateKey, str | None], Level]] = {}
        self._runs: dict[int, dict[str, list[_StoredRun]]] = {}
        self._files_at: dict[int, dict[str, list[Device]]] = {}
        self._points_of = Counter(point.machine for point in self.points)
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

    def target(self, machine: str | None, results: Sequence[Result]) -> Target:
        """The machine that the user or the results name, else those with the results' CPU."""
        if machine is not None:
            self.found.on_machine(machine, self.title)
            return Target((machine,))
        hosts = [result.host for result in results if result.host]
        names, cpus = {one.name for one in hosts}, {one.cpu for one in hosts}
        named = [one.machine for one in self.points if one.machine and one.machine in names]
        alike = [one.machine for one in self.points if one.cpu and one.cpu in cpus]
        return Target(tuple(dict.fromkeys(named or alike)))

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
                    or column in getattr(levels.get((key, row["quantity"])), "columns", ())
                ]
                factor, past = wanted[key]
                state = state_from(name, kept or rows, self._request.settings.timing, factor)
                device = name.device and replace(name.device, id=state.device or 0)
                yield state._replace(past_noise=past), device

    def warnings(self) -> list[str]:
        found = [*self.found.warnings, *(f"{error}; left out" for error in self.found.errors)]
        counted = self._doubts.items()
        return found + [text.replace("{}", units.count(size, "state"), 1) for text, size in counted]

    def _sources(
        self, level: Level | None, index: int, target: Target, rival: int | None
    ) -> Iterator[tuple[int, _Scaling]]:
        """The points whose runs stand for a level, each with the factor to the target machine."""
        on_own = {
            column: value
            for column, value in (zip(level.columns, level.expected, strict=True) if level else ())
            if rival is None or abs(column - index) < abs(column - rival)
        }
        if level is None or not on_own:  # The point has no time of this state, or an outlier.
            yield index, _Scaling()
            return
        columns = list(on_own)[:_MOST_POINTS]
        values = self._on_machines(level, target, index)
        low, high = min(values), max(values)
        label = self.points[index].label
        if level.jump > 0 and not target.trusts_point:
            low *= math.exp(-level.jump)
            self._doubts[f"{{}} rose at {label}, the newest point; either level may be right"] += 1
        elif index not in level.columns and index > max(level.columns):
            self._doubts[
                f"{{}} jumped at {label}, which may be disturbed, so the level before counts"
            ] += 1
        # The judge measures the noise among the runs that it gets, so those do not count twice.
        squares, dof = level.spread
        further = max(dof - len(columns) + 1, 0)
        past = PastNoise(further and squares * further / dof, further, math.log(high / low) / 2)
        for column in columns:
            yield column, _Scaling(math.sqrt(low * high) / on_own[column], past)

    def _on_machines(self, level: Level, target: Target, index: int) -> list[float]:
        """The level on each machine that the other side may have run on."""
        known = level.by_machine
        values = [known[one] for one in target.machines if one in known] or list(known.values())
        # A host that recorded a single point is one of a pool, which its name says nothing about.
        likely = [
            one for one in target.machines or [self.points[-1].machine] if self._points_of[one] > 1
        ]
        if likely and known.keys().isdisjoint(likely):
            self._doubts[
                f"{{}} ran on another machine than {likely[0] or 'the newest'} at "
                f"{self.points[index].label}; --different-machines allows for their difference"
            ] += 1
        if max(values) > min(values) * (1 + self._request.settings.margin):
            self._doubts[
                f"the machines differ in {{}}, and the result may be from any of {self.title}; "
                "--machine gives sharper verdicts"
            ] += 1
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
                for row, number in zip(rows, part.names.tolist(), strict=True):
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
