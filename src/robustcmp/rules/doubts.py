"""Reasons to withhold a verdict that the interval alone would give."""

import math
from collections.abc import Sequence

import numpy as np

from robustcmp import units
from robustcmp.model import Floats, Measurement
from robustcmp.rules.evidence import Evidence, mean, time_of
from robustcmp.rules.runs import Basis, Run
from robustcmp.stats.resample import interquartile_mean
from robustcmp.stats.shape import extra_tail

_TAIL_MARGINS = 2.2  # with the default margin, just over one step of the coarsest GPU timer
_MEAN_ERRORS = 4


def clock_of(runs: Sequence[Measurement]) -> float | None:
    """The mean SM clock; a sidecar's middle half where there is one, as stalls skew its mean."""
    clocks = [_clock(run) for run in runs]
    return mean([clock or 0 for clock in clocks]) if clocks and all(clocks) else None


def _clock(run: Measurement) -> float | None:
    if run.frequencies is None:
        return run.state.clock
    return interquartile_mean(np.sort(run.frequencies))


def clock_doubt(evidence: Evidence) -> str | None:
    """Name both clocks, if a change lies between zero and what their ratio would explain."""
    assert evidence.ratio is not None
    ref, cmp = ([run.measurement for run in side] for side in (evidence.ref, evidence.cmp))
    ref_clock, cmp_clock = clock_of(ref), clock_of(cmp)
    if ref_clock is None or cmp_clock is None:
        return None
    change, error, _ = evidence.ratio
    explained = (math.log(ref_clock) - math.log(cmp_clock)) * math.copysign(1, change)
    if explained <= 0 or abs(change) > explained + min(error, explained):
        return None
    return f"the SM clock went from {units.megahertz(ref_clock)} to {units.megahertz(cmp_clock)}"


def shape_doubt(evidence: Evidence, margin: float) -> str | None:
    """Say what moved apart from the centre, if anything did."""
    if evidence.basis is Basis.QUARTILES:
        return _mean_doubt(evidence, margin)
    if evidence.basis is not Basis.SAMPLES:
        return None
    ref, cmp = _relative_samples(evidence.ref), _relative_samples(evidence.cmp)
    distance = _TAIL_MARGINS * max(margin, evidence.noise or 0)
    for side, own, other in ("compare", cmp, ref), ("reference", ref, cmp):
        if tail := extra_tail(own, other, distance):
            kind = "slow tail" if tail.offset > 0 else "fast mode"
            return (
                f"only the {side} side has a {kind}, with {tail.share:.0%} of its samples "
                f"around {units.percent(tail.offset, '+.0f')}"
            )
    return None


def mean_shift(evidence: Evidence) -> float:
    """The log ratio of the means, which a tail moves even where the centre stays."""
    ref, cmp = ([math.log(_mean_time(run)) for run in s] for s in (evidence.ref, evidence.cmp))
    return mean(cmp) - mean(ref)


def _mean_time(run: Run) -> float:
    return (run.measurement.summary and run.measurement.summary.mean) or run.centre


def _relative_samples(runs: Sequence[Run]) -> Floats:
    parts = [run.ordered / run.centre - 1 for run in runs if run.ordered is not None]
    return parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts))


def _mean_doubt(evidence: Evidence, margin: float) -> str | None:
    shift = mean_shift(evidence)
    apart = shift - (math.log(time_of(evidence.cmp)) - math.log(time_of(evidence.ref)))
    summaries = [run.measurement.summary for run in (*evidence.ref, *evidence.cmp)]
    errors = [(s.relative_stdev or 0) / math.sqrt(s.size or 1) for s in summaries if s]
    if min(abs(shift), 2 * abs(apart)) <= margin or abs(apart) <= _MEAN_ERRORS * mean(errors):
        return None
    return f"the mean moved by {units.percent(math.expm1(shift), '+.1f')}, so a tail has changed"
