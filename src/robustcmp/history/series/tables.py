"""What is read from a table of series before any level is known.

A table has a row for each series and a column for each point. It holds logarithms, with NaN where
a series has no value. Every row has at least one value.
"""

from typing import NamedTuple, Self

import numpy as np

from robustcmp.history.series.segments import Flags, Indices
from robustcmp.model.measurements import Floats

LEAST_NOISE = 2e-4  # Exact values, such as counts of bytes, still need a scale.
_QUARTILE_DIFFERENCE = 1.63  # in deviations; a quarter of all pairs of normal values differ by more
_SPIKE = 2.0  # A value is clipped to this many deviations beyond both its neighbours.
_JUMP = 3.0  # A value has jumped if it lies this many deviations from the values around it.
FEWEST_VISITS = 3  # The median of fewer differences could be a real step.


def row_medians(table: Floats) -> Floats:
    """Like `numpy.nanmedian` along rows, but many times faster, and silent on an empty row."""
    if not table.shape[1]:
        return np.full(len(table), np.nan)
    ordered, sizes, rows = np.sort(table), (~np.isnan(table)).sum(axis=1), np.arange(len(table))
    medians: Floats = (ordered[rows, (sizes - 1) // 2] + ordered[rows, sizes // 2]) / 2
    return medians


class Packed(NamedTuple):
    """Each row's values moved to its start. The last one is repeated to fill the row."""

    values: Floats
    columns: Indices  # where each value came from
    is_real: Flags  # false for the repeats

    @classmethod
    def of(cls, table: Floats) -> Self:
        is_missing, places = np.isnan(table), np.arange(table.shape[1])
        last = (~is_missing).sum(axis=1, keepdims=True) - 1
        columns = np.argsort(is_missing, axis=1, kind="stable")
        columns = np.take_along_axis(columns, np.minimum(places, last), axis=1)
        return cls(np.take_along_axis(table, columns, axis=1), columns, places <= last)

    def rough_noise(self) -> Floats:
        """A deviation from the differences between neighbours, which steps hardly touch.

        It rests on their upper quartile, since the median would overlook a second mode.
        """
        differences = np.where(self.is_real[:, 1:], np.abs(np.diff(self.values)), np.nan)
        sizes = self.is_real.sum(axis=1) - 1
        ordered = np.sort(np.pad(differences, ((0, 0), (0, 1)), constant_values=np.nan))
        quartiles = ordered[np.arange(len(sizes)), np.maximum(sizes - 1, 0) * 3 // 4]
        noise: Floats = np.fmax(quartiles / _QUARTILE_DIFFERENCE, LEAST_NOISE)
        return noise

    def without_spikes(self, noise: Floats) -> Floats:
        """The values, with each clipped that stands apart from both its neighbours."""
        by_point, reach = self.values.T.copy(), _SPIKE * noise
        previous = np.median(by_point[:3], axis=0)
        for index, value in enumerate(by_point):
            following = previous
            if index + 1 < len(by_point):
                following = np.where(self.is_real[:, index + 1], by_point[index + 1], previous)
            low, high = np.minimum(previous, following), np.maximum(previous, following)
            previous = np.clip(value, low - reach, high + reach, out=value)
        return by_point.T


def excursions(table: Floats, margins: Floats) -> Floats:
    """How far each value lies from those around it, or zero if that is within noise or margin.

    A running median of five follows any step, and ignores one or two points that come back.
    """
    packed = Packed.of(table)
    values, size = packed.values, table.shape[1]
    first, last = np.median(values[:, :3], axis=1, keepdims=True), values[:, -1:]
    padded = np.hstack([first, first, values, last, last])
    a, b, own, c, d = (padded[:, shift : shift + size] for shift in range(5))
    # These two are the middle values of the four neighbours.
    one = np.maximum(np.minimum(a, b), np.minimum(c, d))
    other = np.minimum(np.maximum(a, b), np.maximum(c, d))
    away = own - np.clip(own, np.minimum(one, other), np.maximum(one, other))
    away *= np.abs(away) > np.maximum(margins, _JUMP * packed.rough_noise())[:, None]
    result = np.full(table.shape, np.nan)
    result[~np.isnan(table)] = away[packed.is_real]
    return result


def machine_offsets(table: Floats, machines: Indices) -> tuple[Floats, Indices]:
    """Each series' steady offset on each machine, and the pool that each machine belongs to.

    `machines` numbers each column's machine, from zero. Machines that take turns form a pool,
    within which the offsets are known. Each is the median difference where turns meet.
    """
    visits = np.bincount(machines)
    offsets, pools = np.zeros((len(table), len(visits))), np.full(len(visits), -1)
    for machine in np.argsort(-visits, kind="stable"):
        pools[machine] = machine
        if visits[machine] < FEWEST_VISITS:
            continue
        for pool in np.unique(pools[(pools >= 0) & (pools != machine)]):
            columns = np.flatnonzero((machines == machine) | (pools[machines] == pool))
            turns = np.diff((machines[columns] == machine).astype(int))
            meetings = np.flatnonzero(turns)
            if len(meetings) >= FEWEST_VISITS:
                earlier, later = (
                    table[:, side] - offsets[:, machines[side]]
                    for side in (columns[meetings], columns[meetings + 1])
                )
                differences = (later - earlier) * turns[meetings]
                offsets[:, machine] = np.nan_to_num(row_medians(differences))
                pools[machine] = pool
                break
    return offsets, pools
