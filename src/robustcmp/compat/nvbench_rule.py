"""The rule of nvbench-compare-robust 0.3.0: its thresholds, verdicts and reason codes.

Each side's one run gives a range of times. Ranges that lie apart are FAST or SLOW, and ranges whose
samples match are SAME. Either counts only if it also holds in clock cycles.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from robustcmp.judge.verdict import MeasuredPair, Timing, Verdict
from robustcmp.model.measurements import Floats, Measurement, Summary, is_time
from robustcmp.model.options import SHARE, SIZE, Domain, Option
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Thresholds
from robustcmp.support import units

_LOWEST_END = 0.001  # A range ends at this share of the mean, as a deviation can exceed the mean.


def _threshold(name: str, key: str, domain: Domain, *values: float) -> Option:
    """`values` are those of the presets: default, strict and permissive."""
    default, strict, permissive = values
    presets = {"strict": strict, "permissive": permissive}
    return Option(f"thresholds.{name}", default, domain, key, presets=presets)


THRESHOLD_OPTIONS = (
    _threshold("gap", "clear_gap.relative", SIZE, 0.005, 0.01, 0.0025),
    _threshold("centre", "same.center_relative", SIZE, 0.005, 0.0025, 0.01),
    _threshold("overlap", "same.overlap_fraction", SHARE, 0.5, 0.75, 0.25),
    _threshold("noise", "same.relative_dispersion_ceiling", SIZE, 0.02, 0.01, 0.05),
    _threshold("sample_coverage", "bulk.sample_coverage", SHARE, 0.97, 0.995, 0.9),
    _threshold("support_coverage", "bulk.support_coverage", SHARE, 0.8, 0.9, 0.6),
    _threshold("rare", "bulk.rare_support.sample_fraction", SHARE, 0.001, 0.001, 0.001),
    _threshold(
        "most_rare", "bulk.rare_support.max_removed_sample_fraction", SHARE, 0.01, 0.005, 0.02
    ),
)


def thresholds_of(**given: float) -> Thresholds:
    """Checked thresholds, with the default for each that is not given."""
    options = {one.name.partition(".")[2]: one for one in THRESHOLD_OPTIONS}
    return Thresholds(
        **{
            name: one.domain.checked(name, given.get(name, one.default))
            for name, one in options.items()
        }
    )


class _Range(NamedTuple):
    low: float
    centre: float
    high: float

    def scaled(self, factor: float) -> Self:
        return type(self)(self.low * factor, self.centre * factor, self.high * factor)


def over_smaller(value: float, base: float) -> float:
    """The change from `base` as a share of the smaller of the two, so a halving is -100%."""
    return (value - base) / min(value, base)


def _least_and_quartiles(values: Floats) -> list[float]:
    """By NVBench's ranks: the nearest sample, with halves rounded up."""
    ranks = [(quarter * (len(values) - 1) + 2) // 4 for quarter in range(4)]
    return [float(value) for value in np.sort(values)[ranks]]


def _range_of(values: Floats) -> _Range:
    least, _, median, q3 = _least_and_quartiles(values)
    return _Range(least, median, q3)


def _gap(ref: _Range, cmp: _Range, limits: Thresholds) -> Status | None:
    """FAST or SLOW, if the ranges lie clearly apart."""
    for status, lower, upper in (Status.FAST, cmp, ref), (Status.SLOW, ref, cmp):
        if upper.low > lower.high and over_smaller(upper.low, lower.high) >= limits.gap:
            return status
    return None


def _disagreement(ref: _Range, cmp: _Range, limits: Thresholds) -> Reason | None:
    """The reason code, if the ranges are too unlike for SAME."""
    if abs(over_smaller(cmp.centre, ref.centre)) > limits.centre:
        return Reason.CENTERS_NOT_CLOSE
    shared = min(ref.high, cmp.high) - max(ref.low, cmp.low)
    narrower = min(ref.high - ref.low, cmp.high - cmp.low)
    overlap = max(shared, 0) / narrower if narrower else float(shared >= 0)
    return None if overlap >= limits.overlap else Reason.WEAK_INTERVAL_OVERLAP


class _Estimate(NamedTuple):
    """A side's centre and noise as they were recorded, so neither need be finite."""

    centre: float | None
    noise: float | None
    range: _Range | None = None


def _samples_of(run: Measurement) -> Floats | None:
    """A single trial has a time beside an empty list of clocks, and counts as no sample."""
    times, clocks = run.state.times, run.state.frequencies
    return None if times and clocks and times.size != clocks.size else run.times


def _estimates(ref: Measurement, cmp: Measurement) -> tuple[_Estimate, _Estimate]:
    """Medians if both sides have them, else means; without ranges only as a last resort."""
    for kind in _by_quartiles_or_samples, _by_mean:
        if (one := kind(ref)) and one.range and (other := kind(cmp)) and other.range:
            return one, other
    for kind in _by_quartiles, _by_mean:
        if (one := kind(ref)) and (other := kind(cmp)):
            return one._replace(range=None), other._replace(range=None)
    return _bare(ref), _bare(cmp)


def _by_quartiles_or_samples(run: Measurement) -> _Estimate | None:
    if (found := _by_quartiles(run)) and found.range:
        return found
    if (samples := _samples_of(run)) is None:
        return None
    least, q1, median, q3 = _least_and_quartiles(samples)
    return _Estimate(median, _relative(q3 - q1, median), _range(least, median, q3))


def _by_quartiles(run: Measurement) -> _Estimate | None:
    summary = run.summary or Summary()
    median, relative = summary.median, summary.relative_iqr
    if median is None or (relative is None and summary.iqr is None):
        return None
    noise = _relative(summary.iqr, median) if relative is None else relative
    is_ordered = _range(summary.minimum, summary.q1, median) is not None
    return _Estimate(
        median, noise, _range(summary.minimum, median, summary.q3) if is_ordered else None
    )


def _by_mean(run: Measurement) -> _Estimate | None:
    summary = run.summary or Summary()
    mean, relative, deviation = summary.mean, summary.relative_stdev, _deviation(summary)
    if mean is None or (relative is None and deviation is None):
        return None
    noise = _relative(deviation, mean) if relative is None else relative
    if deviation is None or not 0 <= deviation < math.inf:
        return _Estimate(mean, noise)
    least = summary.minimum if is_time(summary.minimum) else 0
    greatest = summary.maximum if is_time(summary.maximum) else math.inf
    low, high = max(mean - deviation, mean * _LOWEST_END, least), min(mean + deviation, greatest)
    return _Estimate(mean, noise, _range(low, mean, high))


def _bare(run: Measurement) -> _Estimate:
    summary = run.summary or Summary()
    return _Estimate(summary.mean, _relative(_deviation(summary), summary.mean))


def _deviation(summary: Summary) -> float | None:
    if summary.stdev is None and summary.relative_stdev is not None and is_time(summary.mean):
        return summary.relative_stdev * summary.mean
    return summary.stdev


def _relative(spread: float | None, centre: float | None) -> float | None:
    return spread / centre if spread is not None and spread >= 0 and is_time(centre) else None


def _range(low: float | None, centre: float | None, high: float | None) -> _Range | None:
    if is_time(low) and is_time(centre) and is_time(high) and low <= centre <= high:
        return _Range(low, centre, high)
    return None


_Runs = tuple[Measurement, Measurement]
_Ranges = tuple[_Range, _Range]


def judge(pair: MeasuredPair) -> Verdict:
    ref, cmp, limits = pair.ref[0], pair.cmp[0], pair.settings.thresholds or thresholds_of()
    one, other = _estimates(ref, cmp)
    verdict = _unknown((ref, cmp), one, other) or _decide((ref, cmp), one, other, limits)
    verdict = verdict._replace(ref=_timing(one), cmp=_timing(other))
    if one.range is None or other.range is None:
        return verdict
    low, high = other.range.low / one.range.high - 1, other.range.high / one.range.low - 1
    return verdict._replace(change_low=low, change_high=high)


def _timing(side: _Estimate) -> Timing:
    low, _, high = side.range or (None, None, None)
    noise = side.noise if side.noise is not None and math.isfinite(side.noise) else None
    return Timing(side.centre if is_time(side.centre) else None, low, high, noise)


def _unknown(runs: _Runs, one: _Estimate, other: _Estimate) -> Verdict | None:
    skips = [
        f"{run.state.skip_reason.rstrip('. ') or 'no reason given'} ({side} side)"
        for side, run in zip(("reference", "compare"), runs, strict=True)
        if run.state.skip_reason is not None
    ]
    if skips:
        return _because(Status.UNKNOWN, Reason.STATE_SKIPPED, "; ".join(skips))
    if not all(run.state.gpu or run.state.cpu or run.state.batch for run in runs):
        return _because(Status.UNKNOWN, Reason.GPU_TIMING_SUMMARIES_MISSING)
    if one.centre is None or other.centre is None:
        return _because(Status.UNKNOWN, Reason.TIMING_CENTER_MISSING)
    if unusable := [centre for centre in (one.centre, other.centre) if not is_time(centre)]:
        if all(-math.inf < time < 1 for time in unusable):
            return _because(Status.UNKNOWN, Reason.TIMING_CENTER_NONPOSITIVE)
        return _because(Status.UNKNOWN, Reason.TIMING_CENTER_NONFINITE)
    return None


def _decide(runs: _Runs, one: _Estimate, other: _Estimate, limits: Thresholds) -> Verdict:
    ranges = (one.range, other.range) if one.range and other.range else None
    if ranges and (status := _gap(*ranges, limits)):
        return _confirm_gap(status, runs, ranges, limits)
    noises = [x for x in (one.noise, other.noise) if x is not None and 0 <= x < math.inf]
    if len(noises) < 2:
        return _undecided(Reason.NOISE_UNAVAILABLE)
    if ranges is None:
        return _undecided(Reason.MISSING_INTERVAL)
    if code := _disagreement(*ranges, limits):
        return _undecided(code)
    if verdict := _match_samples(runs, ranges, limits):
        return verdict
    if max(noises) > limits.noise:
        return _undecided(Reason.NOISE_TOO_HIGH)
    return _confirm_same(
        runs,
        ranges,
        limits,
        Reason.SAME_CONFIRMED_BY_CYCLES,
        unchecked=Reason.SAME_WITHOUT_CLOCK_RATE,
    )


def _confirm_gap(status: Status, runs: _Runs, ranges: _Ranges, limits: Thresholds) -> Verdict:
    cycles = [
        samples * run.frequencies
        for run in runs
        if (samples := _samples_of(run)) is not None and run.frequencies is not None
    ]
    if len(cycles) == 2:
        if not all(side.all() for side in cycles):
            return _undecided(Reason.BULK_CYCLE_DATA_UNUSABLE)
        if _gap(_range_of(cycles[0]), _range_of(cycles[1]), limits) is not status:
            return _undecided(Reason.BULK_CYCLE_GAP_NOT_CONFIRMED)
        return _because(status, Reason.CLEAR_GAP_CONFIRMED_BY_BULK_CYCLES)
    if (in_cycles := _at_mean_clocks(runs, ranges)) is None:
        return _undecided(
            Reason.INVALID_CLOCK_RATE if _state_clocks(runs) else Reason.MISSING_CLOCK_RATE
        )
    if _gap(*in_cycles, limits) is not status:
        return _undecided(Reason.SUMMARY_CYCLE_GAP_NOT_CONFIRMED)
    return _because(status, Reason.CLEAR_GAP_CONFIRMED_BY_SUMMARY_CYCLES)


def _match_samples(runs: _Runs, ranges: _Ranges, limits: Thresholds) -> Verdict | None:
    ref, cmp = map(_samples_of, runs)
    if ref is None or cmp is None:
        return None
    if not (ref.all() and cmp.all()):
        return _undecided(Reason.BULK_TIME_DATA_UNUSABLE)
    if detail := _shortfall(ref, cmp, limits):
        return _undecided(Reason.BULK_TIME_SUPPORT_MISMATCH, detail)
    ref_clocks, cmp_clocks = (run.frequencies for run in runs)
    if ref_clocks is None or cmp_clocks is None:
        confirmed = Reason.BULK_TIME_SAME_CONFIRMED_BY_SUMMARY_CYCLES
        return _confirm_same(
            runs, ranges, limits, confirmed, unchecked=Reason.BULK_TIME_SAME_WITHOUT_CYCLES
        )
    if not (ref_clocks.all() and cmp_clocks.all()):
        return _undecided(Reason.BULK_CYCLE_DATA_UNUSABLE)
    if detail := _shortfall(ref * ref_clocks, cmp * cmp_clocks, limits):
        return _undecided(Reason.BULK_CYCLE_SUPPORT_MISMATCH, detail)
    return _because(Status.SAME, Reason.BULK_SAME)


def _confirm_same(
    runs: _Runs, ranges: _Ranges, limits: Thresholds, confirmed: Reason, *, unchecked: Reason
) -> Verdict:
    if not _state_clocks(runs):
        return _because(Status.SAME, unchecked)
    if (in_cycles := _at_mean_clocks(runs, ranges)) is None:
        return _undecided(Reason.INVALID_CLOCK_RATE)
    if _disagreement(*in_cycles, limits):
        return _undecided(Reason.CYCLE_SAME_NOT_CONFIRMED)
    return _because(Status.SAME, confirmed)


def _state_clocks(runs: _Runs) -> bool:
    """Whether both sides state a mean clock, be it usable or not."""
    return all(run.state.clock or run.state.has_bad_clock for run in runs)


def _at_mean_clocks(runs: _Runs, ranges: _Ranges) -> _Ranges | None:
    ref, cmp = (run.state.clock for run in runs)
    return (ranges[0].scaled(ref), ranges[1].scaled(cmp)) if is_time(ref) and is_time(cmp) else None


def _because(status: Status, reason: Reason, detail: str = "") -> Verdict:
    sentence = ": ".join(filter(None, (reason.meaning, detail)))
    return Verdict(status, reason, f"{sentence[0].upper()}{sentence[1:]}.")


def _undecided(reason: Reason, detail: str = "") -> Verdict:
    return _because(Status.AMBG, reason, detail)


def _shortfall(ref: Floats, cmp: Floats, limits: Thresholds) -> str | None:
    """How many have a partner, if that is too few on either side."""
    (ref_logs, ref_counts), (cmp_logs, cmp_counts) = _distinct(ref), _distinct(cmp)
    ref_shares = _partnered(ref_logs, ref_counts, cmp_logs, limits)
    cmp_shares = _partnered(cmp_logs, cmp_counts, ref_logs, limits)
    samples, values = map(min, ref_shares, cmp_shares)
    if samples >= limits.sample_coverage and values >= limits.support_coverage:
        return None
    return (
        f"{units.percent(samples)} of the samples and {units.percent(values)} of the distinct "
        f"values do, where SAME takes {units.percent(limits.sample_coverage)} and "
        f"{units.percent(limits.support_coverage)}"
    )


def _distinct(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    distinct, counts = np.unique(values, return_counts=True)
    return np.log(distinct), counts


def _partnered(
    logs: Floats, counts: NDArray[np.intp], others: Floats, limits: Thresholds
) -> tuple[float, float]:
    """The shares of one side's samples, and of its distinct values, that have a partner."""
    fenced = np.concatenate(([-np.inf], others, [np.inf]))
    above = fenced.searchsorted(logs)
    is_near = np.minimum(fenced[above] - logs, logs - fenced[above - 1]) <= math.log1p(
        limits.centre
    )
    total = int(counts.sum())
    is_rare = counts < max(2, math.ceil(limits.rare * total))
    sets_aside = limits.rare and not is_rare.all()
    sets_aside = sets_aside and counts[is_rare].sum() / total <= limits.most_rare
    counted = is_near[~is_rare] if sets_aside else is_near
    return float(counts[is_near].sum() / total), float(counted.mean())
