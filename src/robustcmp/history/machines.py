"""Which machine each point ran on, which machines still run, and when the set-up changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Self

import numpy as np

from robustcmp.compare.pairing.checks import same_cpu
from robustcmp.history.gathering import PointValues
from robustcmp.history.timeline import SetupChange
from robustcmp.model.measurements import Floats, Host
from robustcmp.model.points import Point
from robustcmp.stats.arrays import Indices, numbered, row_medians

_FEWEST_TO_TELL = 4  # From this many points on, it shows that a name or a version is always new.
_RETIRED_AFTER = 10  # A machine has retired once another has recorded this many points since.
_ONE_NIGHT = timedelta(hours=20)
_FEWEST_TURNS = 3  # The median of fewer differences between machines could be a real step.

_MachineKey = tuple[str | None, int, tuple[str, ...]]  # This is a name, a CPU and GPU models.


@dataclass(frozen=True)
class Machines:
    """A machine is a name with a CPU and GPU models. Machines are numbered from zero."""

    points: Sequence[Point]
    ids: Indices  # Each point has one, or -1 if it holds nothing or is left out.
    names: list[str]
    cpus: list[int]  # Machines with one model of CPU have the same number here.
    warnings: tuple[str, ...] = ()

    def points_of(self, machine: int) -> Indices:
        return np.flatnonzero(self.ids == machine)

    @cached_property
    def newest_points(self) -> list[int]:
        """The newest point of each machine that recorded in the latest night."""
        return sorted(point for point in self.current.values() if self._is_of_last_night(point))

    @cached_property
    def last_points(self) -> dict[int, int]:
        """Every machine with its newest point."""
        return {machine: point for point, machine in enumerate(self.ids.tolist()) if machine >= 0}

    @cached_property
    def current(self) -> dict[int, int]:
        """The machines that still run, each with its newest point."""
        current = {}
        for machine, last in self.last_points.items():
            first = self.points_of(machine).item(0)
            since = Counter(other for other in self.ids[last + 1 :].tolist() if other >= 0)
            # A machine that never took turns with another was replaced by the one after it.
            takes_turns = bool(set(self.ids[first:last].tolist()) - {machine, -1})
            is_due = takes_turns and max(since.values(), default=0) < _RETIRED_AFTER
            if is_due or not since or (self.points[last].date and self._is_of_last_night(last)):
                current[machine] = last
        return current

    def silences(self) -> Iterator[str]:
        """A warning for each machine that took turns with others, and has lately stopped."""
        by_name = defaultdict(list)
        for index, point in enumerate(self.points):
            by_name[point.machine].append(index)
        for name, own in by_name.items():
            if name and len(own) >= _FEWEST_TO_TELL:
                pauses, silence = np.diff(own), len(self.points) - own[-1]
                usual = np.median(pauses)
                if usual > 1 and max(pauses.max(), 2 * usual) < silence <= _RETIRED_AFTER * usual:
                    yield f"{name} has recorded nothing since {self.points[own[-1]].label}"

    def _is_of_last_night(self, index: int) -> bool:
        point, newest = self.points[index], self.points[np.flatnonzero(self.ids >= 0)[-1]]
        if point.date and newest.date and abs(newest.date - point.date) < _ONE_NIGHT:
            return True
        return point.label == newest.label or not (point.date or newest.date)

    def without_newest(self) -> Self:
        ids = self.ids.copy()
        ids[self.newest_points] = -1
        return replace(self, ids=ids)


def machines_of(readings: Sequence[PointValues], values: Floats) -> Machines:
    """`values` has a row for each series, and a column for each reading."""
    points, warnings = [reading.point for reading in readings], []
    names = [point.machine for point in points]
    if _is_most(sum(count == 1 for name, count in Counter(names).items() if name), points):
        warnings.append("most points ran on a machine that no other did, so all count as one pool")
        names = [None] * len(points)
    cpus, hosts = _cpus(readings, names)
    keys = [(name, cpu, one.devices) for name, cpu, one in zip(names, cpus, points, strict=True)]
    is_empty = np.array([not len(reading.names) for reading in readings])

    def machines(size: int) -> Machines:
        distinct = dict.fromkeys(keys[:size])
        ids = np.where(is_empty[:size], -1, numbered(keys[:size]))
        titles = [_title(name, hosts.get(cpu)) for name, cpu, _ in distinct]
        return Machines(points[:size], ids, titles, [cpu for _, cpu, _ in distinct], (*warnings,))

    # Results at the end that name no machine may be from any running one with their hardware.
    if named := max((index + 1 for index, name in enumerate(names) if name), default=0):
        running = machines(named).current.values()
        for index in range(named, len(points)):
            if alike := [other for other in running if _fits(keys[index], keys[other])]:
                keys[index] = keys[_closest(values, index, alike)]
    return machines(len(points))


def _is_most(count: int, points: Sequence[object]) -> bool:
    return count >= _FEWEST_TO_TELL and 2 * count > len(points)


def _cpus(
    readings: Sequence[PointValues], names: Sequence[str | None]
) -> tuple[list[int], dict[int, Host]]:
    """A number for each point's model of CPU, or -1, and a host that has each model.

    A point whose results do not describe their CPU has that of its machine's nearest point.
    """
    hosts: dict[int, Host] = {}
    cpus = [-1] * len(readings)
    for index, reading in enumerate(readings):
        if (host := reading.host) and (host.cpu or host.properties):
            known = (number for number, other in hosts.items() if same_cpu(host, other))
            cpus[index] = next(known, len(hosts))
            hosts.setdefault(cpus[index], host)
    for order in range(len(cpus)), reversed(range(len(cpus))):
        nearest: dict[str | None, int] = {}
        for index in order:
            if cpus[index] < 0:
                cpus[index] = nearest.get(names[index], -1)
            nearest[names[index]] = cpus[index]
    return cpus, hosts


def _fits(key: _MachineKey, other: _MachineKey) -> bool:
    (_, cpu, devices), (_, other_cpu, other_devices) = key, other
    return set(devices) <= set(other_devices) and (cpu == other_cpu or -1 in (cpu, other_cpu))


def _closest(values: Floats, index: int, others: Sequence[int]) -> int:
    with np.errstate(all="ignore"):
        distances = row_medians(np.abs(np.log(values[:, others].T / values[:, index])))
    return others[int(np.nan_to_num(distances, nan=np.inf).argmin())]


def _title(name: str | None, host: Host | None) -> str:
    cpu = host and (host.cpu or ", ".join(f"{key} {value}" for key, value in host.properties))
    if name:
        return f"{name} ({host.cpu})" if host and host.cpu else name
    return f"an unnamed machine ({cpu})" if cpu else "an unnamed machine"


class Setups:
    """What the points of one GPU model ran on. Columns count those points alone."""

    def __init__(self, machines: Machines, points: Indices) -> None:
        self._machines, self._indices = machines, points
        self._points = [machines.points[index] for index in points]
        self.ids = machines.ids[points]
        self.warnings: list[str] = []
        self._upgrades = _upgrades(self._points, self.ids)
        if _is_most(len(self._upgrades), self._points):
            self.warnings.append(
                "the benchmark tool's version changes at most points, so it explains no step"
            )
            self._upgrades = {}
        # Machines that take turns form a pool, within which their offsets can be measured. Each
        # that joins a pool keeps the pairs of neighbouring columns at which it meets the others.
        self.pools = np.full(len(points), -1)
        self.turns: dict[int, tuple[Indices, Indices]] = {}
        for machine, _ in Counter(self.ids.tolist()).most_common():
            self.pools[self.ids == machine] = self._pool_for(machine)

    def _pool_for(self, machine: int) -> int:
        for pool in np.unique(self.pools[self.pools >= 0]).tolist():
            columns = np.flatnonzero((self.ids == machine) | (self.pools == pool))
            is_own = self.ids[columns] == machine
            turns = np.flatnonzero(np.diff(is_own))
            if len(turns) >= _FEWEST_TURNS:
                own, other = turns + ~is_own[turns], turns + is_own[turns]
                self.turns[machine] = columns[own], columns[other]
                return int(pool)
        return machine

    def offsets(self, logs: Floats) -> Floats:
        """Each value's steady offset within its pool: the median difference at the turns."""
        offsets = np.zeros(logs.shape)
        for machine, (own, other) in self.turns.items():
            differences = logs[:, own] - logs[:, other] + offsets[:, other]
            offsets[:, self.ids == machine] = np.nan_to_num(row_medians(differences))[:, None]
        return offsets

    def change_within(self, start: int, since: int, by: int, end: int) -> SetupChange | None:
        """A change of set-up after `since` and by `by`, which lasts from `start` to `end`."""
        for column in range(since + 1, by + 1):
            is_switch = self.pools[column] != self.pools[column - 1]
            if (
                is_switch
                and not np.isin(self.pools[start:column], self.pools[column : end + 1]).any()
            ):
                return self.new_machine(column)
            if column in self._upgrades:
                return self._new_version(column)
        return None

    def lasting_changes(self) -> list[int]:
        """The columns from which on every point has a new set-up."""
        last = len(self.ids) - 1
        return [at for at in range(1, last + 1) if self.change_within(0, at - 1, at, last)]

    def changes(self) -> Iterator[SetupChange]:
        """Those that are worth telling even where no series moved."""
        names = [self._machines.names[machine] for machine in self.ids]
        firsts = np.unique(names, return_index=True)[1].tolist()
        yield from (self.new_machine(column) for column in firsts if column)
        yield from map(self._new_version, self._upgrades)

    def new_machine(self, column: int) -> SetupChange:
        columns, point = (column - 1, column), self._indices.item(column)
        before, after = (self._machines.names[self.ids[one]] for one in columns)
        if before != after:
            return SetupChange(point=point, kind="machine", before=before, after=after)
        before, after = (", ".join(self._points[one].devices) or "no GPU" for one in columns)
        return SetupChange(point=point, kind="device", before=before, after=after)

    def _new_version(self, column: int) -> SetupChange:
        before, after = (
            ", ".join(sorted(revision[:12] for revision in _revisions(self._points[one])))
            for one in (self._upgrades[column], column)
        )
        point = self._indices.item(column)
        return SetupChange(point=point, kind="version", before=before, after=after)

    def has_new_cpu(self, column: int) -> bool:
        cpus = self._machines.cpus
        return bool(cpus[self.ids.item(column)] != cpus[self.ids.item(column - 1)])


def _revisions(point: Point) -> set[str]:
    return set((point.tool_revision or "").split(", ")) - {""}


def _upgrades(points: Sequence[Point], machines: Indices) -> dict[int, int]:
    """The columns at which a machine has another version of its tool, each with its last one."""
    upgrades, latest = {}, dict[int, int]()
    for column, machine in enumerate(machines.tolist()):
        if now := _revisions(points[column]):
            earlier = latest.get(machine, max(latest.values(), default=column))
            # A shard that is missing takes its tool with it, which is no upgrade.
            if now - (before := _revisions(points[earlier])) and before - now:
                upgrades[column] = earlier
            latest[machine] = column
    return upgrades
