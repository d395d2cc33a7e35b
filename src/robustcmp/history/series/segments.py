"""Many series laid end to end, and cut into segments that are each level or a straight line.

Every operation works on all the series at once, in a time that is linear in their length.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats

Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
# What a cut or a slope must gain, given its series and the number of values that it rests on.
Price: TypeAlias = Callable[[Indices, Indices], Floats]

SHORTEST_SLOPE = 8  # Fewer values that rise in a line cannot be told from a step or two.
_GOLDEN_RATIO = 1.618034


def ranges(starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
    """Every index of every range, end to end, and which range each one belongs to."""
    sizes = ends - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owners)) + (ends - np.cumsum(sizes))[owners], owners


def lowest_in_each(values: Floats, owners: Indices) -> Indices:
    """The index of each owner's lowest value. The owners count up from zero, without gaps."""
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    lowest = np.flatnonzero(values == np.minimum.reduceat(values, firsts)[owners])
    return lowest[np.flatnonzero(np.diff(owners[lowest], prepend=-1))]


def _running_sums(values: Floats, times: Floats) -> tuple[Floats, Floats]:
    """Of the values, and of their products with the times. Each starts with a zero."""
    sums = np.zeros((2, len(values) + 1))
    np.cumsum(values, out=sums[0, 1:])
    np.cumsum(values * times, out=sums[1, 1:])
    return sums[0], sums[1]


class Ragged:
    """The values of several series without their gaps, with running sums to fit lines from.

    Segments are given by their `cuts`: the index of each one's first value, and last the number
    of all values. The start of a series is always a cut.
    """

    def __init__(self, values: Floats, times: Floats, rows: Indices) -> None:
        self.values, self.times, self.rows = values, times, rows
        self.bounds = np.flatnonzero(np.diff(rows, prepend=-1, append=-1))
        self.sizes = np.diff(self.bounds)
        self._time_sums, self._value_sums = (
            _running_sums(times, times),
            _running_sums(values, times),
        )

    def with_values(self, values: Floats) -> Self:
        """Other values at the same times, which share whatever follows from the times alone."""
        other = copy(self)
        other.values, other._value_sums = values, _running_sums(values, self.times)
        return other

    @cached_property
    def is_bound(self) -> Flags:
        flags = np.zeros(len(self.values) + 1, bool)
        flags[self.bounds] = True
        return flags

    def inner(self, cuts: Indices) -> Indices:
        """Which of the cuts lie within a series."""
        return np.flatnonzero(~self.is_bound[cuts])

    def total(self, terms: Floats) -> Floats:
        """The sum of `terms` over each series."""
        totals: Floats = np.add.reduceat(terms, self.bounds[:-1])
        return totals

    def lines(self, starts: Indices, ends: Indices) -> tuple[Floats, Floats, Floats, Floats]:
        """Each segment's mean value, mean time, slope, and sum of squares of its times."""
        sizes = ends - starts
        value, product, time, square = (
            sums[ends] - sums[starts] for sums in (*self._value_sums, *self._time_sums)
        )
        extent = np.maximum(square - time**2 / sizes, 0.5)
        return value / sizes, time / sizes, (product - time * value / sizes) / extent, extent

    def slope_gain(self, starts: Indices, ends: Indices, price: Price) -> Floats:
        """What a slope would take from each segment's sum of squares, beyond its price."""
        gain = np.zeros(len(starts))
        long = np.flatnonzero(ends - starts >= SHORTEST_SLOPE)
        starts, ends = starts[long], ends[long]
        _, _, slope, extent = self.lines(starts, ends)
        gain[long] = np.maximum(slope**2 * extent - price(self.rows[starts], ends - starts), 0)
        return gain

    def gain(self, starts: Indices, ends: Indices, slope_price: Price) -> Floats:
        """What the best fit takes from each segment's sum of squares."""
        sums = self._value_sums[0]
        level: Floats = (sums[ends] - sums[starts]) ** 2 / (ends - starts)
        return level + self.slope_gain(starts, ends, slope_price)

    def worth(self, cuts: Indices, cut_price: Price, slope_price: Price) -> Floats:
        """What each cut gains, as a multiple of its price; infinite where a series starts."""
        inner = self.inner(cuts)
        before, at, after = cuts[inner - 1], cuts[inner], cuts[inner + 1]
        apart = self.gain(cuts[:-1], cuts[1:], slope_price)
        gained = apart[inner - 1] + apart[inner] - self.gain(before, after, slope_price)
        worth = np.full(len(cuts), np.inf)
        worth[inner] = gained / cut_price(self.rows[at], np.minimum(at - before, after - at))
        return worth

    def without_weakest(self, cuts: Indices, worth: Floats) -> Indices:
        """Drop the cuts that are not worth their price, except beside a still weaker one."""
        # Ties are broken in an order that looks random, or equal values would go one at a time.
        place = cuts - self.bounds[self.rows[np.minimum(cuts, len(self.rows) - 1)]]
        rank = worth + 1e-6 * (place * _GOLDEN_RATIO % 1)
        weakest = (worth[1:-1] < 1) & (rank[1:-1] < rank[:-2]) & (rank[1:-1] <= rank[2:])
        return np.delete(cuts, 1 + np.flatnonzero(weakest))

    def merged(self, cuts: Indices, cut_price: Price, slope_price: Price) -> Indices:
        """Join neighbouring segments, the most alike first, until every cut is worth its price."""
        while True:
            fewer = self.without_weakest(cuts, self.worth(cuts, cut_price, slope_price))
            if len(fewer) == len(cuts):
                return cuts
            cuts = fewer

    def alternate(self, cuts: Indices) -> tuple[Indices, Indices]:
        """The cuts within series, as two sets that each hold no two neighbours."""
        inner = self.inner(cuts)
        order = inner - np.searchsorted(cuts, self.bounds[self.rows[cuts[inner]]])
        return inner[order % 2 == 0], inner[order % 2 == 1]

    def best_places(self, starts: Indices, ends: Indices, slope_price: Price) -> Indices:
        """Where each segment is best cut in two."""
        places, owners = ranges(starts + 1, ends)
        gain = self.gain(starts[owners], places, slope_price)
        gain += self.gain(places, ends[owners], slope_price)
        return places[lowest_in_each(-gain, owners)]
