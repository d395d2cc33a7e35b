"""Changes grouped by program, benchmark and a condition on the axes, and put into words."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from robustcmp.findings.conditions import Axis, Search, Term, axes_of, is_range, is_scattered
from robustcmp.findings.finding import Finding, Kind, Member
from robustcmp.findings.names import Names, Place
from robustcmp.model.measurements import Scalar
from robustcmp.support import units
from robustcmp.support.frozen import FrozenDict

_LIKE_SIZES = 2  # programs share a pattern only if their changes are within this factor


class Role(IntEnum):
    CHANGED = auto()
    DOUBTFUL = auto()  # it may have changed in the same way
    UNCHANGED = auto()
    UNKNOWN = auto()  # it has no measurement, so it neither counts nor contradicts


_cheapest = lru_cache(maxsize=256)(Search.cheapest)  # programs often share a pattern


class Item(NamedTuple):
    """One state of a population, such as a report's row or a history's series."""

    file: str | None
    benchmark: str
    axes: Mapping[str, Scalar]
    labels: Mapping[str, str]  # each axis's value as it is shown
    role: Role = Role.UNCHANGED
    change: float | None = None


class Pattern(NamedTuple):
    """Changed items that one condition describes, in one benchmark or in several."""

    places: tuple[Place, ...]
    condition: FrozenDict[str, tuple[Scalar, ...]]  # the values that each named axis may have
    words: str  # the condition as text; empty if it holds for the whole benchmark
    members: tuple[int, ...]  # the changed items, by their place in the population
    changes: tuple[float, ...]  # of those members that have one, rising
    doubtful: int  # the further items that meet the condition and may have changed
    exceptions: tuple[str, ...]  # those that meet it and did not, named by their other axes

    @property
    def total(self) -> int:
        return len(self.members) + self.doubtful + len(self.exceptions)

    @property
    def is_scattered(self) -> bool:
        return is_scattered(len(self.exceptions), self.total)

    @property
    def size(self) -> float:
        """The largest change, on a scale where halving and doubling are equal."""
        return max(map(_magnitude, self.changes[:1] + self.changes[-1:]), default=0)

    def text(self, names: Names, what: str | None = None, noun: str = "row") -> str:
        """`sum, T=I8: +24 to +26% (8 of 8 rows)`; `what` replaces the range of the changes."""
        subject = ", ".join(filter(None, (names.of_places(self.places), self.words)))
        notes = [f"{len(self.members):,} of {units.count(self.total, noun)}"]
        if len(self.exceptions) == 1 and len(self.places) == 1 and self.exceptions[0]:
            notes.append(f"except {self.exceptions[0]}")
        elif self.is_scattered:
            notes.append("scattered")
        elif self.exceptions:
            notes.append(units.count(len(self.exceptions), "exception"))
        if self.doubtful:
            notes.append(f"{self.doubtful:,} more in doubt")
        what = what or units.change_range(self.changes[0], self.changes[-1])
        return f"{subject}: {what} ({'; '.join(notes)})".removeprefix(": ")

    def finding(
        self, kind: Kind, members: Iterable[Member], text: str, **fields: Any
    ) -> Finding[Member]:
        """`members` are the rows or series that this pattern's own members stand for."""
        return Finding(
            kind=kind,
            members=tuple(members),
            text=text,
            benchmarks=self.places,
            condition=self.condition,
            min_change=min(self.changes, default=None),
            max_change=max(self.changes, default=None),
            total=self.total,
            exceptions=len(self.exceptions),
            **fields,
        )


class Grid(NamedTuple):
    """Items of one benchmark that have the same axes. A set of them is a bit mask."""

    place: Place
    items: Sequence[Item]
    indices: Sequence[int]  # These are the items' places in the population.
    values: tuple[tuple[Scalar, ...], ...]

    def mask(self, indices: Collection[int]) -> int:
        return sum([1 << bit for bit, index in enumerate(self.indices) if index in indices])


def grids_of(population: Mapping[int, Item]) -> list[Grid]:
    """Roles play no part in a grid, so one serves every point of a history."""
    groups: dict[tuple[Place, tuple[str, ...]], list[int]] = {}
    for index, item in population.items():
        groups.setdefault(((item.file, item.benchmark), tuple(item.axes)), []).append(index)
    grids = []
    for (place, _), indices in groups.items():
        items = [population[index] for index in indices]
        grids.append(Grid(place, items, indices, tuple(tuple(one.axes.values()) for one in items)))
    return grids


def find_patterns(population: Sequence[Item]) -> list[Pattern]:
    """The largest change first. The changed items must all have moved in one direction."""
    known = {index: one for index, one in enumerate(population) if one.role is not Role.UNKNOWN}
    changes = {index: one.change for index, one in known.items() if one.role is Role.CHANGED}
    doubtful = {index for index, one in known.items() if one.role is Role.DOUBTFUL}
    return patterns_in(grids_of(known), changes, doubtful)


def patterns_in(
    grids: Iterable[Grid], changes: Mapping[int, float | None], doubtful: Collection[int] = ()
) -> list[Pattern]:
    """The same, given the indices of the changed and the doubtful items."""
    alike: dict[tuple[str, bool], list[Pattern]] = {}
    for grid in grids:
        for pattern in _patterns_of(grid, changes, grid.mask(doubtful) if doubtful else 0):
            alike.setdefault((pattern.words, pattern.is_scattered), []).append(pattern)
    merged = [_joined(run) for patterns in alike.values() for run in _of_like_size(patterns)]
    return sorted(merged, key=lambda pattern: (-pattern.size, -len(pattern.members)))


def _patterns_of(
    grid: Grid, changes: Mapping[int, float | None], doubtful: int
) -> Iterator[Pattern]:
    place, items, indices, values = grid
    if not (changed := grid.mask(changes)):
        return
    everything = (1 << len(items)) - 1
    unchanged = everything & ~changed & ~doubtful
    axes = axes_of(tuple(items[0].axes), values) if doubtful or unchanged else ()
    search = Search(axes, everything, changed, doubtful, unchanged)
    for terms, rows, _ in _cheapest(search):
        named = [(axis, term) for axis, term in zip(axes, terms, strict=True) if term]
        free = [axis.name for axis, term in zip(axes, terms, strict=True) if len(term or ()) != 1]
        members = tuple([indices[bit] for bit in _bits(rows & changed)])
        yield Pattern(
            places=(place,),
            condition=FrozenDict(
                {axis.name: tuple([axis.values[value] for value in term]) for axis, term in named}
            ),
            words=", ".join([_term_in_words(axis, term, items) for axis, term in named]),
            members=members,
            changes=tuple(sorted([c for one in members if (c := changes[one]) is not None])),
            doubtful=(rows & doubtful).bit_count(),
            exceptions=tuple(
                " ".join([f"{name}={items[bit].labels[name]}" for name in free])
                for bit in _bits(rows & unchanged)
            ),
        )


def _bits(rows: int) -> list[int]:
    return [bit for bit, digit in enumerate(reversed(bin(rows))) if digit == "1"]


def _term_in_words(axis: Axis, term: Term, items: Sequence[Item]) -> str:
    def label(value: int) -> str:
        return items[axis.rows[value].bit_length() - 1].labels[axis.name]

    def listed(values: Sequence[int]) -> str:
        return label(values[0]) if len(values) == 1 else f"[{','.join(map(label, values))}]"

    if is_range(axis, term):
        if term[0] == 0:
            return f"{axis.name} up to {label(term[-1])}"
        end = "up" if term[-1] == len(axis.values) - 1 else f"to {label(term[-1])}"
        return f"{axis.name} from {label(term[0])} {end}"
    if len(axis.values) - len(term) < len(term) - 1:
        others = sorted(set(range(len(axis.values))) - set(term))
        return f"{axis.name} other than {listed(others)}"
    return f"{axis.name}={listed(term)}"


def _magnitude(change: float) -> float:
    return abs(math.log(max(1 + change, 1e-16)))  # a change cannot hold a smaller ratio


def _of_like_size(patterns: list[Pattern]) -> Iterator[list[Pattern]]:
    run: list[Pattern] = []
    least = 0.0
    for pattern in sorted(patterns, key=lambda pattern: -pattern.size):
        if pattern.size < least:
            yield run
            run = []
        if not run:
            least = pattern.size / _LIKE_SIZES
        run.append(pattern)
    yield run


def _joined(patterns: list[Pattern]) -> Pattern:
    if len(patterns) == 1:
        return patterns[0]
    # "From 2^24 up" may stand for other values in each program.
    condition = {
        name: tuple(dict.fromkeys(v for each in patterns for v in each.condition.get(name, ())))
        for name in patterns[0].condition
    }
    return Pattern(
        places=tuple(dict.fromkeys(place for each in patterns for place in each.places)),
        condition=FrozenDict(condition),
        words=patterns[0].words,
        members=tuple(sorted([member for each in patterns for member in each.members])),
        changes=tuple(sorted([change for each in patterns for change in each.changes])),
        doubtful=sum([each.doubtful for each in patterns]),
        exceptions=tuple([name for each in patterns for name in each.exceptions]),
    )
