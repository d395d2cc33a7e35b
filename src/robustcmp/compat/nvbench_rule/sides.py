"""What the rule sees of each side: a centre, a noise and a range, of one kind on both."""

import math
from typing import NamedTuple

from robustcmp.compat.nvbench_rule.ranges import Range, least_and_quartiles
from robustcmp.model.measurements import Floats, Measurement, Summary, is_time

_LOWEST_END = 0.001  # of the mean; a deviation can exceed it


class View(NamedTuple):
    """As recorded, so neither number need be finite."""

    centre: float | None
    noise: float | None
    range: Range | None = None


def samples_of(run: Measurement) -> Floats | None:
    """A single trial has a time beside an empty list of clocks, and counts as no sample."""
    times, clocks = run.state.times, run.state.frequencies
    return None if times and clocks and times.size != clocks.size else run.times


def views(ref: Measurement, cmp: Measurement) -> tuple[View, View]:
    """Medians if both sides have them, else means; without ranges only as a last resort."""
    for kind in _by_quartiles_or_samples, _by_mean:
        if (one := kind(ref)) and one.range and (other := kind(cmp)) and other.range:
            return one, other
    for kind in _by_quartiles, _by_mean:
        if (one := kind(ref)) and (other := kind(cmp)):
            return one._replace(range=None), other._replace(range=None)
    return _bare(ref), _bare(cmp)


def _by_quartiles_or_samples(run: Measurement) -> View | None:
    if (view := _by_quartiles(run)) and view.range:
        return view
    if (samples := samples_of(run)) is None:
        return None
    least, q1, median, q3 = least_and_quartiles(samples)
    return View(median, _relative(q3 - q1, median), _range(least, median, q3))


def _by_quartiles(run: Measurement) -> View | None:
    summary = run.summary or Summary()
    median, relative = summary.median, summary.relative_iqr
    if median is None or (relative is None and summary.iqr is None):
        return None
    noise = _relative(summary.iqr, median) if relative is None else relative
    is_ordered = _range(summary.minimum, summary.q1, median) is not None
    return View(median, noise, _range(summary.minimum, median, summary.q3) if is_ordered else None)


def _by_mean(run: Measurement) -> View | None:
    summary = run.summary or Summary()
    mean, relative, deviation = summary.mean, summary.relative_stdev, _deviation(summary)
    if mean is None or (relative is None and deviation is None):
        return None
    noise = _relative(deviation, mean) if relative is None else relative
    if deviation is None or not 0 <= deviation < math.inf:
        return View(mean, noise)
    least = summary.minimum if is_time(summary.minimum) else 0
    greatest = summary.maximum if is_time(summary.maximum) else math.inf
    low, high = max(mean - deviation, mean * _LOWEST_END, least), min(mean + deviation, greatest)
    return View(mean, noise, _range(low, mean, high))


def _bare(run: Measurement) -> View:
    summary = run.summary or Summary()
    return View(summary.mean, _relative(_deviation(summary), summary.mean))


def _deviation(summary: Summary) -> float | None:
    if summary.stdev is None and summary.relative_stdev is not None and is_time(summary.mean):
        return summary.relative_stdev * summary.mean
    return summary.stdev


def _relative(spread: float | None, centre: float | None) -> float | None:
    return spread / centre if spread is not None and spread >= 0 and is_time(centre) else None


def _range(low: float | None, centre: float | None, high: float | None) -> Range | None:
    if is_time(low) and is_time(centre) and is_time(high) and low <= centre <= high:
        return Range(low, centre, high)
    return None
