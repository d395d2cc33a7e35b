"""The simplest conditions on a benchmark's axes that pick out the rows which changed.

A set of rows is an integer with one bit a row, so trying a condition takes a few machine words.
A description costs something for each condition, each term and each exception; the cheapest wins.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from robustcmp.model.measurements import Scalar

_CONDITION_COST = 2.5
_TERM_COST = 1.0
_FURTHER_VALUE_COST = 0.2  # for each further value that a term has to spell out
_EXCEPTION_COST = 1.5
_DOUBT_COST = 0.15  # for a row that may have changed too, so that it seldom shapes a condition
_MOST_CONDITIONS = 4  # beyond which a list of conditions is no simpler than the table
_MOST_EXCEPTIONS = 0.25  # as a share of a condition's rows; with more, it describes nothing
_MOST_VALUES = 10  # that one term lists
_MOST_FRAGMENTS = 12


class Axis(NamedTuple):
    name: str
    values: tuple[Scalar, ...]  # rising, if they are numbers
    rows: tuple[int, ...]  # for each value, the rows that have it
    is_ordered: bool


Term = tuple[int, ...]  # places among an axis's values, rising
Terms = tuple[Term | None, ...]  # one for each axis; None leaves it free


class Condition(NamedTuple):
    terms: Terms
    rows: int  # all that meet it
    cost: float


@lru_cache(maxsize=64)  # the benchmarks of a suite tend to share their axes
def axes_of(names: tuple[str, ...], rows: tuple[tuple[Scalar, ...], ...]) -> tuple[Axis, ...]:
    """The axes that vary among these rows, each of which is its value for every name."""
    axes = []
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        having: dict[Scalar, int] = {}
        for place, value in enumerate(column):
            having[value] = having.get(value, 0) | 1 << place
        if len(having) > 1:
            is_ordered = not any(isinstance(value, str) for value in having)
            values = tuple(sorted(having) if is_ordered else having)
            axes.append(Axis(name, values, tuple(map(having.__getitem__, values)), is_ordered))
    return tuple(axes)


def is_range(axis: Axis, term: Term) -> bool:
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
        for place, (axis, term) in enumerate(zip(self.axes, terms, strict=True)):
            if term is not None and place != without:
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
        for place in reversed(range(len(terms))):
            axis, others = self.axes[place], self._meeting(terms, without=place)
            priced = (
                (_term_cost(axis, term) + self._penalty(others & _having(axis, term)), order, term)
                for order, term in enumerate(_looser(axis, terms[place]))
            )
            terms[place] = min(priced)[2]
            cost += _term_cost(axis, terms[place])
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
            place = (first + step) % len(terms)
            others = self._meeting(terms, without=place)
            barred, wanted = others & self.unchanged, others & self.changed
            values = enumerate(self.axes[place].rows)
            kept = [v for v, rows in values if rows & seed or (rows & wanted and not rows & barred)]
            terms[place] = tuple(kept) if barred else None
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
        """Without those whose changed rows the others hold too, the dearest first."""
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
        if is_range(axis, term) or min(len(term), size - len(term)) <= _MOST_VALUES:
            yield term
        if axis.is_ordered:
            for start, stop in (term[0], term[-1] + 1), (term[0], size), (0, term[-1] + 1):
                if len(term) < stop - start < size:
                    yield tuple(range(start, stop))


def _term_cost(axis: Axis, term: Term | None) -> float:
    if term is None:
        return 0
    if is_range(axis, term):
        is_open = term[0] == 0 or term[-1] == len(axis.values) - 1
        return _TERM_COST + (0 if is_open else _FURTHER_VALUE_COST)
    spelt = min(len(term), len(axis.values) - len(term) + 1)
    return _TERM_COST + _FURTHER_VALUE_COST * (spelt - 1) + axis.is_ordered * (len(term) > 1) / 2
