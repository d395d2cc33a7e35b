"""Changes grouped by program, benchmark and a condition on the axes, and put into words.

A shift of the whole suite is told first. The rows that changed otherwise are split by the size of
their change, and each size gets the simplest conditions that cover its rows. Benchmarks with the
same condition and a like size of change are then joined.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.conditions import Search, axes_of, is_scattered, term_in_words
from robustcmp.findings.finding import Finding, Kind, Member
from robustcmp.findings.names import Names, Place
from robustcmp.findings.shifts import (
    LIKE_SIZES,
    TOLERANCE,
    Item,
    Role,
    Shift,
    alike_groups,
    is_near,
    log_ratio,
)
from robustcmp.model.measurements import Scalar
from robustcmp.support import units
from robustcmp.support.frozen import FrozenDict


class Pattern(NamedTuple):
    """Changed items that one condition describes, in one benchmark or in several."""

    places: tuple[Place, ...]
    condition: FrozenDict[str, tuple[Scalar, ...]]
    words: str  # This is the condition as text, and empty if it holds for the whole benchmark.
    members: tuple[int, ...]  # These are the changed items' indices in the population.
    changes: tuple[float, ...]  # These rise, and leave out any member without a change.
    doubtful: int  # This many further items meet the condition, and may have changed.
    exceptions: tuple[str, ...]  # These meet it and did not change. Their other axes name them.
    offset: float = 0.0  # Unless it is 0, each member changed by about this many seconds.
    share: float = 0.0  # Unless it is 0, noise explains how far each change lies from this one.
    is_whole_suite: bool = False

    @property
    def total(self) -> int:
        return len(self.members) + self.doubtful + len(self.exceptions)

    @property
    def is_scattered(self) -> bool:
        return is_scattered(len(self.exceptions), self.total)

    @property
    def size(self) -> float:
        """The largest change, on a scale where halving and doubling are equal."""
        return max([abs(log_ratio(one)) for one in self.changes[:1] + self.changes[-1:]], default=0)

    @property
    def amount(self) -> str:
        """How much the times changed, as `+24 to +26%` or `about 2 us more`."""
        if self.share:
            return f"about {units.change_range(self.share, self.share)}"
        if not self.offset:
            return units.change_range(self.changes[0], self.changes[-1])
        unit, scale = units.time_unit(self.offset)
        amount = units.rounded(float(f"{abs(self.offset) * scale:.2g}"))
        return f"about {amount} {unit} {'more' if self.offset > 0 else 'less'}"

    def text(self, names: Names, what: str | None = None, noun: str = "row") -> str:
        """`sum, T=I8: +24 to +26% (8 of 8 rows)`; `what` replaces the amount."""
        where = "the whole suite" if self.is_whole_suite else names.of_places(self.places)
        subject = ", ".join(filter(None, (where, self.words)))
        notes = [f"{len(self.members):,} of {units.count(self.total, noun)}"]
        if self.offset and not self.is_whole_suite:
            notes[0] += " that could show it"
        if len(self.exceptions) == 1 and len(self.places) == 1 and self.exceptions[0]:
            notes.append(f"except {self.exceptions[0]}")
        elif self.is_scattered:
            notes.append("scattered")
        elif self.exceptions:
            notes.append(units.count(len(self.exceptions), "exception"))
        if self.doubtful:
            notes.append(f"{self.doubtful:,} more {'alike' if self.is_whole_suite else 'in doubt'}")
        return f"{subject}: {what or self.amount} ({'; '.join(notes)})".removeprefix(": ")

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
            is_whole_suite=self.is_whole_suite,
            **fields,
        )


class ItemGrid(NamedTuple):
    """Items of one benchmark that have the same axes. A set of them is a bit mask."""

    place: Place
    items: Sequence[Item]
    indices: Sequence[int]  # These are the items' indices in the population.
    values: tuple[tuple[Scalar, ...], ...]

    def mask(self, indices: Collection[int]) -> int:
        return sum([1 << bit for bit, index in enumerate(self.indices) if index in indices])


def grids_of(population: Mapping[int, Item]) -> list[ItemGrid]:
    """A grid does not read the roles of its items, so one serves every point of a history."""
    groups: dict[tuple[Place, tuple[str, ...]], list[int]] = {}
    for index, item in population.items():
        groups.setdefault(((item.file, item.benchmark), tuple(item.axes)), []).append(index)
    grids = []
    for (place, _), indices in groups.items():
        items = [population[index] for index in indices]
        grids.append(
            ItemGrid(place, items, indices, tuple(tuple(one.axes.values()) for one in items))
        )
    return grids


def find_patterns(population: Sequence[Item], suite_shifts: Sequence[Shift] = ()) -> list[Pattern]:
    """The largest change first. The changed items, and the suite's shifts, have one direction."""
    known = {index: one for index, one in enumerate(population) if one.role is not Role.UNKNOWN}
    changes = {index: one.change for index, one in known.items() if one.role is Role.CHANGED}
    doubtful = {index for index, one in known.items() if one.role is Role.DOUBTFUL}
    changed = [known[index] for index in changes]
    shift = max(suite_shifts, key=lambda one: sum(map(one.describes, changed)), default=None)
    # A changed item that departs from the shift has a change of its own. An unchanged one that
    # falls short of it is an exception.
    departures = {index: shift.departure(one) for index, one in known.items()} if shift else {}
    shifted = {at for at, by in departures.items() if by == 0 or (by < 0 and at not in changes)}
    if not shift or shifted.isdisjoint(changes):
        return patterns_in(grids_of(known), changes, doubtful)
    own = {index: change for index, change in changes.items() if index not in shifted}
    patterns = patterns_in(grids_of(known), own, doubtful - shifted)
    return _largest_first(
        [*patterns, _whole_suite({index: known[index] for index in shifted}, shift)]
    )


def _whole_suite(items: Mapping[int, Item], shift: Shift) -> Pattern:
    members = sorted(index for index, item in items.items() if item.role is Role.CHANGED)
    others = [item for item in items.values() if item.role is not Role.CHANGED]
    agreeing = sum(map(shift.describes, others))
    is_uniform = all(
        is_near(shift.size, items[index].change or 0, items[index].noise) for index in members
    )
    return Pattern(
        places=tuple(dict.fromkeys(items[index][:2] for index in sorted(items))),
        condition=FrozenDict(),
        words="",
        members=tuple(members),
        changes=tuple(sorted(items[index].change or 0 for index in members)),
        doubtful=agreeing,
        exceptions=("",) * (len(others) - agreeing),
        offset=shift.size if shift.is_offset else 0,
        share=shift.size if is_uniform and not shift.is_offset else 0,
        is_whole_suite=True,
    )


def patterns_in(
    grids: Iterable[ItemGrid], changes: Mapping[int, float | None], doubtful: Collection[int] = ()
) -> list[Pattern]:
    """The largest change first. `changes` and `doubtful` go by the indices of the items."""
    alike: dict[tuple[str, bool, bool], list[Pattern]] = {}
    for grid in grids:
        changed = {
            index: item._replace(change=changes[index])
            for index, item in zip(grid.indices, grid.items, strict=True)
            if index in changes
        }
        for members, offset in alike_groups(changed):
            own = {index: changes[index] for index in members}
            for pattern in _patterns_of(grid, own, grid.mask(doubtful) if doubtful else 0, offset):
                key = pattern.words, pattern.is_scattered, not pattern.offset
                alike.setdefault(key, []).append(pattern)
    runs = (run for own in alike.values() for run in _of_like_size(own))
    return _largest_first(pattern for run in runs for pattern in _joined(run))


def _largest_first(patterns: Iterable[Pattern]) -> list[Pattern]:
    return sorted(patterns, key=lambda pattern: (-pattern.size, -len(pattern.members)))


def _patterns_of(
    grid: ItemGrid, changes: Mapping[int, float | None], doubtful: int, offset: Shift | None
) -> Iterator[Pattern]:
    place, items, indices, values = grid
    changed, everything = grid.mask(changes), (1 << len(items)) - 1
    unchanged = everything & ~changed & ~doubtful
    if offset:  # A long state hides a small offset, so it does not contradict one.
        unchanged &= ~sum(1 << bit for bit, item in enumerate(items) if offset.describes(item))
    axes = axes_of(tuple(items[0].axes), values) if doubtful or unchanged else ()
    labels = [item.labels for item in items]
    for terms, rows, _ in Search(axes, everything, changed, doubtful, unchanged).cheapest():
        named = [(axis, term) for axis, term in zip(axes, terms, strict=True) if term]
        free = [axis.name for axis, term in zip(axes, terms, strict=True) if len(term or ()) != 1]
        members = tuple([indices[bit] for bit in _bits(rows & changed)])
        sizes = tuple(sorted([c for one in members if (c := changes[one]) is not None]))
        yield Pattern(
            places=(place,),
            condition=FrozenDict(
                {axis.name: tuple([axis.values[value] for value in term]) for axis, term in named}
            ),
            words=", ".join([term_in_words(axis, term, labels) for axis, term in named]),
            members=members,
            changes=sizes,
            doubtful=(rows & doubtful).bit_count(),
            exceptions=tuple(
                " ".join([f"{name}={labels[bit][name]}" for name in free])
                for bit in _bits(rows & unchanged)
            ),
            offset=offset.size if offset and len(members) > 1 else 0,
        )


def _bits(rows: int) -> list[int]:
    return [bit for bit, digit in enumerate(reversed(bin(rows))) if digit == "1"]


def _of_like_size(patterns: list[Pattern]) -> Iterator[list[Pattern]]:
    """Offsets are told as one number and shares as a range, so offsets must be closer."""

    def size(pattern: Pattern) -> float:
        return abs(pattern.offset) or pattern.size

    factor = 1 + TOLERANCE if patterns[0].offset else LIKE_SIZES
    run: list[Pattern] = []
    for pattern in sorted(patterns, key=size, reverse=True):
        if run and factor * size(pattern) < size(run[0]):
            yield run
            run = []
        run.append(pattern)
    yield run


def _joined(patterns: list[Pattern]) -> list[Pattern]:
    """One pattern for all of these, unless two lines would do, and would name their exceptions."""
    if len(patterns) == 1 or (len(patterns) == 2 and any(one.exceptions for one in patterns)):
        return patterns
    # "From 2^24 up" may stand for other values in each program.
    condition = {
        name: tuple(dict.fromkeys(v for each in patterns for v in each.condition.get(name, ())))
        for name in patterns[0].condition
    }
    joined = Pattern(
        places=tuple(dict.fromkeys(place for each in patterns for place in each.places)),
        condition=FrozenDict(condition),
        words=patterns[0].words,
        members=tuple(sorted([member for each in patterns for member in each.members])),
        changes=tuple(sorted([change for each in patterns for change in each.changes])),
        doubtful=sum([each.doubtful for each in patterns]),
        exceptions=tuple([name for each in patterns for name in each.exceptions]),
        offset=patterns[len(patterns) // 2].offset,
    )
    return [joined]
