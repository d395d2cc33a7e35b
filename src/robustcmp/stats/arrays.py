"""Arrays of indices, and statistics along the rows of a table in which NaN marks the gaps."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats

Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]


def numbered(keys: Iterable[Hashable]) -> Indices:
    """A number for each key, counting from zero in the order in which they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def windows(values: Floats, starts: Indices, ends: Indices) -> Floats:
    """A table with a row for each `values[start:end]`."""
    indices = starts[:, None] + np.arange((ends - starts).max(initial=1))
    table: Floats = values.take(indices, mode="clip")
    table[indices >= ends[:, None]] = np.nan
    return table


def row_medians(table: Floats) -> Floats:
    """Like `numpy.nanmedian`, but many times faster, and silent on an empty row."""
    if not table.shape[1]:
        return np.full(len(table), np.nan)
    ordered, sizes, rows = np.sort(table), (~np.isnan(table)).sum(axis=1), np.arange(len(table))
    medians: Floats = (ordered[rows, (sizes - 1) // 2] + ordered[rows, sizes // 2]) / 2
    return medians


def trimmed_means(values: Floats, starts: Indices, ends: Indices) -> tuple[Floats, Floats]:
    """The mean and the range of each window, without its lowest and its highest quarter."""
    ordered, sizes, rows = windows(values, starts, ends), ends - starts, np.arange(len(starts))
    ordered.sort()
    first, last = (sizes + 1) // 4, sizes - 1 - (sizes + 1) // 4
    sums, lowest = np.cumsum(ordered, axis=1), ordered[rows, first]
    means = (sums[rows, last] - sums[rows, first] + lowest) / (last - first + 1)
    return means, ordered[rows, last] - lowest


def carried_forward(table: Floats) -> Floats:
    """The table, with each gap filled by the last value before it in its row."""
    filled, is_gap = table.copy(), np.isnan(table)
    rows = is_gap.any(axis=1)
    known = np.where(is_gap[rows], 0, np.arange(table.shape[1]))
    filled[rows] = np.take_along_axis(table[rows], np.maximum.accumulate(known, axis=1), axis=1)
    return filled
