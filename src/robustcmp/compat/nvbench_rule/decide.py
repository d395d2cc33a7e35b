"""A gap, or an agreement, counts only if it also holds in clock cycles."""

import math
from dataclasses import replace

from robustcmp.compat.nvbench_rule.partners import shortfall
from robustcmp.compat.nvbench_rule.ranges import Range, disagreement, gap, range_of
from robustcmp.compat.nvbench_rule.sides import View, samples_of, views
from robustcmp.judge.verdict import MeasuredPair, Timing, Verdict
from robustcmp.model.measurements import Measurement, is_time
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Thresholds

Runs = tuple[Measurement, Measurement]
Ranges = tuple[Range, Range]


def judge(pair: MeasuredPair) -> Verdict:
    ref, cmp, limits = pair.ref[0], pair.cmp[0], pair.settings.thresholds or Thresholds()
    one, other = views(ref, cmp)
    verdict = _unknown((ref, cmp), one, other) or _decide((ref, cmp), one, other, limits)
    verdict = replace(verdict, ref=_timing(one), cmp=_timing(other))
    if one.range is None or other.range is None:
        return verdict
    low, high = other.range.low / one.range.high - 1, other.range.high / one.range.low - 1
    return replace(verdict, change_low=low, change_high=high)


def _timing(view: View) -> Timing:
    low, _, high = view.range or (None, None, None)
    noise = view.noise if view.noise is not None and math.isfinite(view.noise) else None
    return Timing(view.centre if is_time(view.centre) else None, low, high, noise)


def _unknown(runs: Runs, one: View, other: View) -> Verdict | None:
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


def _decide(runs: Runs, one: View, other: View, limits: Thresholds) -> Verdict:
    ranges = (one.range, other.range) if one.range and other.range else None
    if ranges and (status := gap(*ranges, limits)):
        return _confirm_gap(status, runs, ranges, limits)
    noises = [x for x in (one.noise, other.noise) if x is not None and 0 <= x < math.inf]
    if len(noises) < 2:
        return _undecided(Reason.NOISE_UNAVAILABLE)
    if ranges is None:
        return _undecided(Reason.MISSING_INTERVAL)
    if code := disagreement(*ranges, limits):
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


def _confirm_gap(status: Status, runs: Runs, ranges: Ranges, limits: Thresholds) -> Verdict:
    cycles = [
        samples * run.frequencies
        for run in runs
        if (samples := samples_of(run)) is not None and run.frequencies is not None
    ]
    if len(cycles) == 2:
        if not all(side.all() for side in cycles):
            return _undecided(Reason.BULK_CYCLE_DATA_UNUSABLE)
        if gap(range_of(cycles[0]), range_of(cycles[1]), limits) is not status:
            return _undecided(Reason.BULK_CYCLE_GAP_NOT_CONFIRMED)
        return _because(status, Reason.CLEAR_GAP_CONFIRMED_BY_BULK_CYCLES)
    if (in_cycles := _at_mean_clocks(runs, ranges)) is None:
        return _undecided(
            Reason.INVALID_CLOCK_RATE if _state_clocks(runs) else Reason.MISSING_CLOCK_RATE
        )
    if gap(*in_cycles, limits) is not status:
        return _undecided(Reason.SUMMARY_CYCLE_GAP_NOT_CONFIRMED)
    return _because(status, Reason.CLEAR_GAP_CONFIRMED_BY_SUMMARY_CYCLES)


def _match_samples(runs: Runs, ranges: Ranges, limits: Thresholds) -> Verdict | None:
    ref, cmp = map(samples_of, runs)
    if ref is None or cmp is None:
        return None
    if not (ref.all() and cmp.all()):
        return _undecided(Reason.BULK_TIME_DATA_UNUSABLE)
    if detail := shortfall(ref, cmp, limits):
        return _undecided(Reason.BULK_TIME_SUPPORT_MISMATCH, detail)
    ref_clocks, cmp_clocks = (run.frequencies for run in runs)
    if ref_clocks is None or cmp_clocks is None:
        confirmed = Reason.BULK_TIME_SAME_CONFIRMED_BY_SUMMARY_CYCLES
        return _confirm_same(
            runs, ranges, limits, confirmed, unchecked=Reason.BULK_TIME_SAME_WITHOUT_CYCLES
        )
    if not (ref_clocks.all() and cmp_clocks.all()):
        return _undecided(Reason.BULK_CYCLE_DATA_UNUSABLE)
    if detail := shortfall(ref * ref_clocks, cmp * cmp_clocks, limits):
        return _undecided(Reason.BULK_CYCLE_SUPPORT_MISMATCH, detail)
    return _because(Status.SAME, Reason.BULK_SAME)


def _confirm_same(
    runs: Runs, ranges: Ranges, limits: Thresholds, confirmed: Reason, *, unchecked: Reason
) -> Verdict:
    if not _state_clocks(runs):
        return _because(Status.SAME, unchecked)
    if (in_cycles := _at_mean_clocks(runs, ranges)) is None:
        return _undecided(Reason.INVALID_CLOCK_RATE)
    if disagreement(*in_cycles, limits):
        return _undecided(Reason.CYCLE_SAME_NOT_CONFIRMED)
    return _because(Status.SAME, confirmed)


def _state_clocks(runs: Runs) -> bool:
    """Whether both sides state a mean clock, be it usable or not."""
    return all(run.state.clock or run.state.has_bad_clock for run in runs)


def _at_mean_clocks(runs: Runs, ranges: Ranges) -> Ranges | None:
    ref, cmp = (run.state.clock for run in runs)
    return (ranges[0].scaled(ref), ranges[1].scaled(cmp)) if is_time(ref) and is_time(cmp) else None


def _because(status: Status, reason: Reason, detail: str = "") -> Verdict:
    sentence = ": ".join(filter(None, (reason.meaning, detail)))
    return Verdict(status, reason, f"{sentence[0].upper()}{sentence[1:]}.")


def _undecided(reason: Reason, detail: str = "") -> Verdict:
    return _because(Status.AMBG, reason, detail)
