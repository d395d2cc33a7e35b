"""NVBench's first rule: the same if the means differ by no more than the smaller noise."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from robustcmp.model import Measurement
from robustcmp.rows import Status
from robustcmp.rules.runs import is_time


class Mean(NamedTuple):
    time: float | None
    noise: float | None  # the relative standard deviation of the samples


def mean_of(runs: Sequence[Measurement]) -> Mean:
    timed = [run.summary for run in runs if run.summary and run.state.skip_reason is None]
    means = [summary.mean for summary in timed if is_time(summary.mean)]
    noises = [
        summary.relative_stdev
        for summary in timed
        if summary.relative_stdev is not None and 0 <= summary.relative_stdev < math.inf
    ]
    return Mean(fmean(means) if means else None, fmean(noises) if noises else None)


def legacy_status(ref: Mean, cmp: Mean) -> Status:
    noises = [side.noise for side in (ref, cmp) if side.noise is not None]
    if ref.time is None or cmp.time is None or not noises:
        return Status.UNKNOWN
    if abs(cmp.time - ref.time) / ref.time <= min(noises):
        return Status.SAME
    return Status.FAST if cmp.time < ref.time else Status.SLOW
