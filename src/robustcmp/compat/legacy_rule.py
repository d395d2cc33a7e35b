"""NVBench's first rule: the same if the means differ by no more than the smaller noise."""

from collections.abc import Sequence
from typing import NamedTuple

from robustcmp.judge.verdict import MeasuredPair, Timing, Verdict
from robustcmp.model.measurements import Measurement, is_time
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.stats.estimate import mean

_REASONS = {
    Status.SAME: (Reason.WITHIN_NOISE, "The means differ by no more than the smaller noise."),
    Status.FAST: (Reason.FASTER, "The mean fell by more than the smaller noise."),
    Status.SLOW: (Reason.SLOWER, "The mean rose by more than the smaller noise."),
    Status.UNKNOWN: (Reason.NOISE_UNAVAILABLE, "There is no mean, or no noise to hold it against."),
}


class Mean(NamedTuple):
    time: float | None
    noise: float | None  # This is the relative standard deviation of the samples.


def mean_of(runs: Sequence[Measurement]) -> Mean:
    timed = [run.summary for run in runs if run.summary and run.state.skip_reason is None]
    means = [summary.mean for summary in timed if is_time(summary.mean)]
    noises = [
        summary.relative_stdev
        for summary in timed
        if summary.relative_stdev is not None and 0 <= summary.relative_stdev < 1e30
    ]
    return Mean(mean(means) if means else None, mean(noises) if noises else None)


def legacy_status(ref: Mean, cmp: Mean) -> Status:
    noises = [side.noise for side in (ref, cmp) if side.noise is not None]
    if ref.time is None or cmp.time is None or not min(noises, default=0):
        return Status.UNKNOWN
    if abs(cmp.time - ref.time) / ref.time <= min(noises):
        return Status.SAME
    return Status.FAST if cmp.time < ref.time else Status.SLOW


def judge(pair: MeasuredPair) -> Verdict:
    """The interval, the change ± the smaller noise, excludes zero exactly for FAST and SLOW."""
    ref, cmp = mean_of(pair.ref), mean_of(pair.cmp)
    status = legacy_status(ref, cmp)
    verdict = Verdict(status, *_REASONS[status], ref=_timing(ref), cmp=_timing(cmp))
    noises = [side.noise for side in (ref, cmp) if side.noise is not None]
    if ref.time is None or cmp.time is None or not noises:
        return verdict
    change = cmp.time / ref.time - 1
    return verdict._replace(change_low=change - min(noises), change_high=change + min(noises))


def _timing(side: Mean) -> Timing:
    if side.time is None or side.noise is None:
        return Timing(side.time, noise=side.noise)
    return Timing(side.time, side.time * (1 - side.noise), side.time * (1 + side.noise), side.noise)
