"""Changes grouped by program, benchmark and a condition on the axes, and put into words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from robustcmp.conclusions.conditions import Axis, Search, Term, axes_of, is_range, is_scattered
from robustcmp.conclusions.names import Names, Place
from robustcmp.model.measurements import Scalar
from robustcmp.support import units
from robustcmp.support.frozen import FrozenDict

_LIKE_SIZES = 2  # programs share a pattern only if their changes are within this factor


class Role(IntEnum):
    CHANGED = auto()
    DOUBTFUL = auto()  # it may have changed in the same way
    UNCHANGED = auto()
    UNKNOWN = auto()  # it has no measurement, so it neither counts nor contradicts


*_KNOWN, _UNKNOWN = Role
_cheapest = lru_cache(maxsize=256)(Search.cheapest)  # programs often share a pattern


class Item(NamedTuple):
    """One state of a population, such as a report's row or a history's series."""

    file: str | None
    benchmark: str
    axes: Mapping[str, Scalar]
    labels: Mapping[str, str]  # each axis's value as it is shown
    role: Role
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


def find_patterns(population: Sequence[Item]) -> list[Pattern]:
    """The largest change first. The changed items must all have moved in one direction."""
    blocks: dict[tuple[Place, tuple[str, ...]], list[int]] = {}
    for index, (file, benchmark, axes, *_) in enumerate(population):
        blocks.setdefault(((file, benchmark), tuple(axes)), []).append(index)
    alike: dict[tuple[str, bool], list[Pattern]] = {}
    for (place, _), indices in blocks.items():
        for pattern in _patterns_of(place, indices, population):
            alike.setdefault((pattern.words, pattern.is_scattered), []).append(pattern)
    merged = [_joined(run) for patterns in alike.values() for run in _of_like_size(patterns)]
    return sorted(merged, key=lambda pattern: (-pattern.size, -len(pattern.members)))


def _patterns_of(place: Place, indices: list[int], population: Sequence[Item]) -> Iterator[Pattern]:
    indices = [index for index in indices if population[index].role is not _UNKNOWN]
    items = [population[index] for index in indices]
    having = dict.fromkeys(_KNOWN, 0)
    for bit, item in enumerate(items):
        having[item.role] |= 1 << bit
    changed, doubtful, unchanged = having.values()
    if not changed:
        return
    grid = tuple([tuple(item.axes.values()) for item in items])
    axes = axes_of(tuple(items[0].axes), grid) if doubtful or unchanged else ()
    search = Search(axes, (1 << len(items)) - 1, changed, doubtful, unchanged)
    for terms, rows, _ in _cheapest(search):
        named = [(axis, term) for axis, term in zip(axes, terms, strict=True) if term]
        free = [axis.name for axis, term in zip(axes, terms, strict=True) if len(term or ()) != 1]
        members = _bits(rows & changed)
        yield Pattern(
            places=(place,),
            condition=FrozenDict(
                {axis.name: tuple([axis.values[value] for value in term]) for axis, term in named}
            ),
            words=", ".join([_term_in_words(axis, term, items) for axis, term in named]),
            members=tuple([indices[bit] for bit in members]),
            changes=tuple(sorted([c for bit in members if (c := items[bit].change) is not None])),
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
