"""The search for the simplest conditions on a benchmark's axes that cover its changed rows.

A condition has a term for each axis that matters, such as `T=I8, N from 2^24 up`. Each condition,
term and exception has a cost, and the cheapest description wins.

A set of rows is an integer with one bit for each row, so trying a condition is a few operations.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from robustcmp.model.measurements import Scalar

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


class Condition(NamedTuple):
    terms: tuple[Term | None, ...]  # There is one for each axis, and None leaves it free.
    rows: int  # These are all the rows that meet it.
    cost: float


@lru_cache(maxsize=64)  # The benchmarks of a suite tend to share their axes.
def axes_of(names: tuple[str, ...], rows: tuple[tuple[Scalar, ...], ...]) -> tuple[Axis, ...]:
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

    @lru_cache(maxsize=256)  # noqa: B019 (programs often share a pattern, and a search is small)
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


def term_in_words(axis: Axis, term: Term, labels: Sequence[Mapping[str, str]]) -> str:
    """`labels` has the axes' values of each row, as they are shown."""

    def label(value: int) -> str:
        return labels[axis.rows[value].bit_length() - 1][axis.name]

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
