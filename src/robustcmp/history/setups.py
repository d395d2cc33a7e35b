"""What each point of a track ran on, and when that changed."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from robustcmp.history.series.segments import Indices
from robustcmp.history.series.tables import FEWEST_VISITS, machine_offsets
from robustcmp.history.timeline import SetupChange
from robustcmp.history.tracks import Track
from robustcmp.model.measurements import Floats
from robustcmp.model.points import Point

_FEWEST_TO_TELL = 4  # points, from which it shows that a name or a version is new each time
_UNNAMED = "an unnamed machine"


class Setups:
    """Columns are the track's own."""

    def __init__(self, track: Track, logs: Floats) -> None:
        self._track, points = track, track.points
        self.warnings: list[str] = []
        names = [point.machine for point in points]
        if self._are_too_many(sum(count == 1 for count in Counter(names).values())):
            self.warnings.append(
                "most points ran on a machine that no other did, so all count as one pool"
            )
            names = [None] * len(points)
        self._names = [
            f"{name or _UNNAMED} ({point.cpu})" if point.cpu else name or _UNNAMED
            for name, point in zip(names, points, strict=True)
        ]
        # CPU-only states name no GPU, but another one beside them still means another host.
        is_on_host = track.members[0].subject.device is None
        gpus = [point.devices if is_on_host else () for point in points]
        self.machines = _numbered(list(zip(self._names, gpus, strict=True)))
        self.offsets, pools = machine_offsets(logs, self.machines)
        self._pools = pools[self.machines]
        self._upgrades = _upgrades(points, self.machines)
        if self._are_too_many(len(self._upgrades)):
            self.warnings.append(
                "the benchmark tool's version changes at most points, so it explains no step"
            )
            self._upgrades = {}
        self.is_steady = not self._upgrades and not self.machines.any()

    def _are_too_many(self, points: int) -> bool:
        return points >= _FEWEST_TO_TELL and 2 * points > len(self._track.points)

    def is_guest(self, column: int) -> bool:
        """Whether a point ran on a machine that too few others did to know its offset."""
        return bool(
            self._pools.any() and (self._pools == self._pools[column]).sum() < FEWEST_VISITS
        )

    def cause(self, columns: Indices, places: range, is_small: bool) -> tuple[int, str] | None:
        """The column and the kind of a change of set-up that explains a step, if one does.

        `columns` are those of the levels on both sides, and the step lies before one of `places`
        among them. An offset within a pool is only an estimate, so it may leave a small step.
        """
        machines = (self.machines if is_small else self._pools)[columns].tolist()
        for place in places:
            if set(machines[:place]).isdisjoint(machines[place:]):
                before, after = self._names[columns[place - 1]], self._names[columns[place]]
                return int(columns[place]), "device" if before == after else "machine"
        span = range(columns[places[0] - 1] + 1, columns[places[-1]] + 1)
        return next(((column, "version") for column in span if column in self._upgrades), None)

    def news(self) -> Iterator[tuple[int, str]]:
        """The changes that are worth telling even where no series moved."""
        firsts = np.unique(self._names, return_index=True)[1].tolist()
        yield from ((column, "machine") for column in firsts if column)
        yield from ((column, "version") for column in self._upgrades)

    def described(self, column: int, kind: str) -> SetupChange:
        points = self._track.points
        earlier = self._upgrades[column] if kind == "version" else column - 1
        while kind != "version" and earlier and self.machines[earlier] == self.machines[column]:
            earlier -= 1
        before, after = (
            {
                "machine": self._names[own],
                "device": ", ".join(points[own].devices) or "no GPU",
                "version": ", ".join(sorted(one[:12] for one in _revisions(points[own]))),
            }[kind]
            for own in (earlier, column)
        )
        place = int(self._track.columns[column])
        return SetupChange(point=place, kind=kind, before=before, after=after)


def _numbered(keys: Sequence[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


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
