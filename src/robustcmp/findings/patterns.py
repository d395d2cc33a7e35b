"""Changes grouped by program, benchmark and a condition on the axes, and put into words.

A shift of the whole suite is told first. The rows that changed otherwise are split by the size of
their change, and for each size we search for the cheapest conditions that cover its rows.
A condition is a term for each axis that matters, such as `T=I8, N from 2^24 up`. Benchmarks with
the same condition and a like size of change are then joined.

A set of rows is an integer with one bit for each row, so trying a condition is a few operations.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from robustcmp.findings.finding import Finding, Kind, Member
from robustcmp.findings.names import Names, Place
from robustcmp.findings.shifts import LIKE_SIZES, TOLERANCE, Shift, alike_groups, log_ratio
from robustcmp.findings.shifts import Item as Item
from robustcmp.findings.shifts import Role as Role
from robustcmp.model.measurements import Scalar
from robustcmp.support import units
from robustcmp.support.frozen import FrozenDict

# A description costs something for each condition, each term and each exception.
_CONDITION_COST = 2.5
_TERM_COST = 1.0
_FURTHER_VALUE_COST = 0.2  # A term pays this for each further value that it has to spell out.
_EXCEPTION_COST = 1.5
_DOUBT_COST = 0.15  # A row that may have changed too is cheap, so it seldom shapes a condition.

_MOST_CONDITIONS = 4  # A longer list of conditions is no simpler than the table.
_MOST_EXCEPTIONS = 0.25  # A condition with a larger share of exceptions describes nothing.
_MOST_VALUES = 10  # One term lists no more values than this.
_MOST_FRAGMENTS = 12


class Axis(NamedTuple):
    name: str
    values: tuple[Scalar, ...]  # Numbers are in rising order.
    rows: tuple[int, ...]  # For each value, these are the rows that have it.
    is_ordered: bool


Term = tuple[int, ...]  # A term holds rising indices into an axis's values.
Overrides = tuple[Term | None, ...]  # There is one for each axis, and None leaves it free.


class Condition(NamedTuple):
    overrides: Overrides
    rows: int  # These are all the rows that meet it.
    cost: float


@lru_cache(maxsize=64)  # The benchmarks of a suite tend to share their axes.
def _axes_of(names: tuple[str, ...], rows: tuple[tuple[Scalar, ...], ...]) -> tuple[Axis, ...]:
    """The axes that vary among these rows, each of which holds a value for every name."""
    axes = []
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        having: dict[Scalar, int] = {}
        for index, value in enumerate(column):
            having[value] = having.get(value, 0) | 1 << index
        if len(having) > 1:
            is_ordered = not any(isinstance(value, str) for value in having)
            values = tuple(sorted(having) if is_ordered else having)
            axes.append(Axis(name, values, tuple(map(having.__getitem__, values)), is_ordered))
    return tuple(axes)


def _is_range(axis: Axis, term: Term) -> bool:
    return axis.is_ordered and term[-1] - term[0] == len(term) - 1 > 0


def is_scattered(exceptions: int, total: int) -> bool:
    return exceptions > max(1, _MOST_EXCEPTIONS * total)


class Search(NamedTuple):
    """The rows of one benchmark, and what became of them."""

    axes: tuple[Axis, ...]
    everything: int
    changed: int
    doubtful: int
    unchanged: int

    def cheapest(self) -> list[Condition]:
        """Conditions that between them hold every changed row."""
        whole = self._around(self.changed)
        if not whole.rows & self.unchanged:
            return [whole]
        conditions = self._merged(self._fragments())
        is_simpler = 0 < len(conditions) <= _MOST_CONDITIONS and _cost(conditions) < whole.cost
        if is_simpler and not any(map(self._is_scattered, conditions)):
            return conditions
        # Around scattered rows, a condition that excludes little is there by chance.
        if self._is_scattered(whole) and 2 * whole.rows.bit_count() > self.everything.bit_count():
            return [Condition((None,) * len(self.axes), self.everything, whole.cost)]
        return [whole]

    def _is_scattered(self, condition: Condition) -> bool:
        exceptions = (condition.rows & self.unchanged).bit_count()
        return is_scattered(exceptions, condition.rows.bit_count())

    def _meeting(self, terms: Sequence[Term | None], without: int | None = None) -> int:
        rows = self.everything
        for index, (axis, term) in enumerate(zip(self.axes, terms, strict=True)):
            if term is not None and index != without:
                rows &= sum([axis.rows[value] for value in term])
        return rows

    def _penalty(self, rows: int) -> float:
        exceptions, doubts = (rows & self.unchanged).bit_count(), (rows & self.doubtful).bit_count()
        return _EXCEPTION_COST * exceptions + _DOUBT_COST * doubts

    def _around(self, members: int) -> Condition:
        """The tightest condition that holds these rows, then loosened wherever that is simpler."""
        terms: list[Term | None] = [
            tuple([value for value, rows in enumerate(axis.rows) if rows & members])
            for axis in self.axes
        ]
        cost = _CONDITION_COST
        # Of axes that move in step only one is needed, and the first is the one to keep.
        for index in reversed(range(len(terms))):
            axis, others = self.axes[index], self._meeting(terms, without=index)
            costs = (
                (_term_cost(axis, term) + self._penalty(others & _having(axis, term)), order, term)
                for order, term in enumerate(_looser(axis, terms[index]))
            )
            terms[index] = min(costs)[2]
            cost += _term_cost(axis, terms[index])
        rows = self._meeting(terms)
        return Condition(tuple(terms), rows, cost + self._penalty(rows))

    def _fragments(self) -> list[Condition]:
        """Large groups without exceptions that hold all changed rows; none if it takes many."""
        fragments: list[int] = []
        left = self.changed
        while left:
            if len(fragments) == _MOST_FRAGMENTS:
                return []
            seed = left & -left
            grown = [self._grown(seed, first) for first in range(len(self.axes))]
            best = max(grown, key=lambda rows: (rows & left).bit_count(), default=left)
            fragments.append(best & self.changed)
            left &= ~best
        return list(map(self._around, fragments))

    def _grown(self, seed: int, first: int) -> int:
        """From one row outwards, an axis at a time, as far as no unchanged row is met."""
        terms: list[Term | None] = [
            tuple([value for value, rows in enumerate(axis.rows) if rows & seed])
            for axis in self.axes
        ]
        for step in range(len(terms)):
            index = (first + step) % len(terms)
            others = self._meeting(terms, without=index)
            barred, wanted = others & self.unchanged, others & self.changed
            values = enumerate(self.axes[index].rows)
            kept = [v for v, rows in values if rows & seed or (rows & wanted and not rows & barred)]
            terms[index] = tuple(kept) if barred else None
        return self._meeting(terms)

    def _merged(self, conditions: list[Condition]) -> list[Condition]:
        """Join two conditions at a time, for as long as that makes the description cheaper."""
        conditions = self._needed(conditions)
        unions: dict[int, Condition] = {}
        while len(conditions) > 1:
            options = []
            for first, second in combinations(conditions, 2):
                members = (first.rows | second.rows) & self.changed
                if members not in unions:
                    unions[members] = self._around(members)
                union = unions[members]
                rest = [other for other in conditions if other.rows & self.changed & ~union.rows]
                options.append([union, *rest])
            best = min(options, key=_cost)
            if _cost(best) >= _cost(conditions):
                break
            conditions = self._needed(best)
        return conditions

    def _needed(self, conditions: list[Condition]) -> list[Condition]:
        """Drop each condition whose changed rows the others hold too, the costliest first."""
        kept = list(conditions)
        for condition in sorted(conditions, key=lambda each: -each.cost):
            own = condition.rows & self.changed
            for other in kept:
                if other is not condition:
                    own &= ~other.rows
            if not own:
                kept.remove(condition)
        return kept


def _cost(conditions: Sequence[Condition]) -> float:
    return sum([condition.cost for condition in conditions])


def _having(axis: Axis, term: Term | None) -> int:
    return -1 if term is None else sum([axis.rows[value] for value in term])


def _looser(axis: Axis, term: Term | None) -> Iterator[Term | None]:
    """The term, and those that allow more values and may be shorter to say."""
    yield None
    size = len(axis.values)
    if term is not None and len(term) < size:
        if _is_range(axis, term) or min(len(term), size - len(term)) <= _MOST_VALUES:
            yield term
        if axis.is_ordered:
            for start, stop in (term[0], term[-1] + 1), (term[0], size), (0, term[-1] + 1):
                if len(term) < stop - start < size:
                    yield tuple(range(start, stop))


def _term_cost(axis: Axis, term: Term | None) -> float:
    if term is None:
        return 0
    if _is_range(axis, term):
        is_open = term[0] == 0 or term[-1] == len(axis.values) - 1
        return _TERM_COST + (0 if is_open else _FURTHER_VALUE_COST)
    spelt = min(len(term), len(axis.values) - len(term) + 1)
    return _TERM_COST + _FURTHER_VALUE_COST * (spelt - 1) + axis.is_ordered * (len(term) > 1) / 2


_cheapest = lru_cache(maxsize=256)(Search.cheapest)  # Programs often share a pattern.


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


class Grid(NamedTuple):
    """Items of one benchmark that have the same axes. A set of them is a bit mask."""

    place: Place
    items: Sequence[Item]
    indices: Sequence[int]  # These are the items' indices in the population.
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
    return Pattern(
        places=tuple(dict.fromkeys(items[index][:2] for index in sorted(items))),
        condition=FrozenDict(),
        words="",
        members=tuple(members),
        changes=tuple(sorted(items[index].change or 0 for index in members)),
        doubtful=agreeing,
        exceptions=("",) * (len(others) - agreeing),
        offset=shift.size if shift.is_offset else 0,
        is_whole_suite=True,
    )


def patterns_in(
    grids: Iterable[Grid], changes: Mapping[int, float | None], doubtful: Collection[int] = ()
) -> list[Pattern]:
    """The same, given the indices of the changed and the doubtful items."""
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
    grid: Grid, changes: Mapping[int, float | None], doubtful: int, offset: Shift | None
) -> Iterator[Pattern]:
    place, items, indices, values = grid
    changed, everything = grid.mask(changes), (1 << len(items)) - 1
    unchanged = everything & ~changed & ~doubtful
    if offset:  # A long state hides a small offset, so it does not contradict one.
        unchanged &= ~sum(1 << bit for bit, item in enumerate(items) if offset.describes(item))
    axes = _axes_of(tuple(items[0].axes), values) if doubtful or unchanged else ()
    search = Search(axes, everything, changed, doubtful, unchanged)
    for terms, rows, _ in _cheapest(search):
        named = [(axis, term) for axis, term in zip(axes, terms, strict=True) if term]
        free = [axis.name for axis, term in zip(axes, terms, strict=True) if len(term or ()) != 1]
        members = tuple([indices[bit] for bit in _bits(rows & changed)])
        sizes = tuple(sorted([c for one in members if (c := changes[one]) is not None]))
        yield Pattern(
            places=(place,),
            condition=FrozenDict(
                {axis.name: tuple([axis.values[value] for value in term]) for axis, term in named}
            ),
            words=", ".join([_term_in_words(axis, term, items) for axis, term in named]),
            members=members,
            changes=sizes,
            doubtful=(rows & doubtful).bit_count(),
            exceptions=tuple(
                " ".join([f"{name}={items[bit].labels[name]}" for name in free])
                for bit in _bits(rows & unchanged)
            ),
            offset=offset.size if offset and len(members) > 1 else 0,
        )


def _bits(rows: int) -> list[int]:
    return [bit for bit, digit in enumerate(reversed(bin(rows))) if digit == "1"]


def _term_in_words(axis: Axis, term: Term, items: Sequence[Item]) -> str:
    def label(value: int) -> str:
        return items[axis.rows[value].bit_length() - 1].labels[axis.name]

    def listed(values: Sequence[int]) -> str:
        return label(values[0]) if len(values) == 1 else f"[{','.join(map(label, values))}]"

    if _is_range(axis, term):
        if term[0] == 0:
            return f"{axis.name} up to {label(term[-1])}"
        end = "up" if term[-1] == len(axis.values) - 1 else f"to {label(term[-1])}"
        return f"{axis.name} from {label(term[0])} {end}"
    if len(axis.values) - len(term) < len(term) - 1:
        others = sorted(set(range(len(axis.values))) - set(term))
        return f"{axis.name} other than {listed(others)}"
    return f"{axis.name}={listed(term)}"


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
