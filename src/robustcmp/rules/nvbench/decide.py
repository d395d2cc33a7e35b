"""A gap, or an agreement, counts only if it also holds in clock cycles."""

import math
from dataclasses import replace

from robustcmp.model import Measurement
from robustcmp.rows import Status
from robustcmp.rules.nvbench.partners import shortfall
from robustcmp.rules.nvbench.ranges import Range, disagreement, gap, range_of
from robustcmp.rules.nvbench.reasons import because, undecided
from robustcmp.rules.nvbench.sides import View, samples_of, views
from robustcmp.rules.runs import is_time
from robustcmp.rules.verdict import Timing, Verdict
from robustcmp.settings import Thresholds

Runs = tuple[Measurement, Measurement]
Ranges = tuple[Range, Range]


def judge(ref: Measurement, cmp: Measurement, limits: Thresholds) -> Verdict:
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
        return because(Status.UNKNOWN, "state_skipped", "; ".join(skips))
    if not all(run.state.gpu or run.state.cpu or run.state.batch for run in runs):
        return because(Status.UNKNOWN, "gpu_timing_summaries_missing")
    if one.centre is None or other.centre is None:
        return because(Status.UNKNOWN, "timing_center_missing")
    if unusable := [centre for centre in (one.centre, other.centre) if not is_time(centre)]:
        kind = "nonpositive" if all(-math.inf < time < 1 for time in unusable) else "nonfinite"
        return because(Status.UNKNOWN, f"timing_center_{kind}")
    return None


def _decide(runs: Runs, one: View, other: View, limits: Thresholds) -> Verdict:
    ranges = (one.range, other.range) if one.range and other.range else None
    if ranges and (status := gap(*ranges, limits)):
        return _confirm_gap(status, runs, ranges, limits)
    noises = [x for x in (one.noise, other.noise) if x is not None and 0 <= x < math.inf]
    if len(noises) < 2:
        return undecided("noise_unavailable")
    if ranges is None:
        return undecided("missing_interval")
    if code := disagreement(*ranges, limits):
        return undecided(code)
    if verdict := _match_samples(runs, ranges, limits):
        return verdict
    if max(noises) > limits.noise:
        return undecided("noise_too_high")
    return _confirm_same(
        runs, ranges, limits, "same_confirmed_by_cycles", unchecked="same_without_clock_rate"
    )


def _confirm_gap(status: Status, runs: Runs, ranges: Ranges, limits: Thresholds) -> Verdict:
    cycles = [
        samples * run.frequencies
        for run in runs
        if (samples := samples_of(run)) is not None and run.frequencies is not None
    ]
    if len(cycles) == 2:
        if not all(side.all() for side in cycles):
            return undecided("bulk_cycle_data_unusable")
        if gap(range_of(cycles[0]), range_of(cycles[1]), limits) is not status:
            return undecided("bulk_cycle_gap_not_confirmed")
        return because(status, "clear_gap_confirmed_by_bulk_cycles")
    if (in_cycles := _at_mean_clocks(runs, ranges)) is None:
        return undecided("invalid_clock_rate" if _state_clocks(runs) else "missing_clock_rate")
    if gap(*in_cycles, limits) is not status:
        return undecided("summary_cycle_gap_not_confirmed")
    return because(status, "clear_gap_confirmed_by_summary_cycles")


def _match_samples(runs: Runs, ranges: Ranges, limits: Thresholds) -> Verdict | None:
    ref, cmp = map(samples_of, runs)
    if ref is None or cmp is None:
        return None
    if not (ref.all() and cmp.all()):
        return undecided("bulk_time_data_unusable")
    if detail := shortfall(ref, cmp, limits):
        return undecided("bulk_time_support_mismatch", detail)
    ref_clocks, cmp_clocks = (run.frequencies for run in runs)
    if ref_clocks is None or cmp_clocks is None:
        confirmed = "bulk_time_same_confirmed_by_summary_cycles"
        return _confirm_same(
            runs, ranges, limits, confirmed, unchecked="bulk_time_same_without_cycles"
        )
    if not (ref_clocks.all() and cmp_clocks.all()):
        return undecided("bulk_cycle_data_unusable")
    if detail := shortfall(ref * ref_clocks, cmp * cmp_clocks, limits):
        return undecided("bulk_cycle_support_mismatch", detail)
    return because(Status.SAME, "bulk_same")


def _confirm_same(
    runs: Runs, ranges: Ranges, limits: Thresholds, confirmed: str, *, unchecked: str
) -> Verdict:
    if not _state_clocks(runs):
        return because(Status.SAME, unchecked)
    if (in_cycles := _at_mean_clocks(runs, ranges)) is None:
        return undecided("invalid_clock_rate")
    if disagreement(*in_cycles, limits):
        return undecided("cycle_same_not_confirmed")
    return because(Status.SAME, confirmed)


def _state_clocks(runs: Runs) -> bool:
    """Whether both sides state a mean clock, be it usable or not."""
    return all(run.state.clock or run.state.has_bad_clock for run in runs)


def _at_mean_clocks(runs: Runs, ranges: Ranges) -> Ranges | None:
    ref, cmp = (run.state.clock for run in runs)
    return (ranges[0].scaled(ref), ranges[1].scaled(cmp)) if is_time(ref) and is_time(cmp) else None
