"""Reasons to withhold a verdict that the interval alone would give."""

import math
from collections.abc import Sequence

import numpy as np

from robustcmp.noise.evidence import Evidence, log_time, mean, time_of
from robustcmp.noise.runs import Basis, Run
from robustcmp.stats.shape import (
    COARSEST_TICK,
    STRAY_SHARE,
    Samples,
    extra_tail,
    mean_without_strays,
)
from robustcmp.support import units

_TAIL_MARGINS = 2.2  # with the default margin, just over one step of the coarsest GPU timer
_MEAN_ERRORS = 3
_OVERSTATED = 0.7  # of the centre's change; the mean's is half of it between two ticks


def _clock(runs: Sequence[Run]) -> float | None:
    """The mean SM clock, from the sidecars or else the summaries."""
    clocks = [
        one.state.clock if one.frequencies is None else one.frequencies.mean()
        for one in (run.measurement for run in runs)
    ]
    return mean(known) if (known := [float(clock) for clock in clocks if clock]) else None


def clock_doubt(evidence: Evidence) -> str | None:
    """Name both clocks, if a change lies between zero and what their ratio would explain."""
    assert evidence.ratio is not None
    ref_clock, cmp_clock = _clock(evidence.ref), _clock(evidence.cmp)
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
    ref, cmp = _pooled(evidence.ref), _pooled(evidence.cmp)
    distance = _TAIL_MARGINS * max(margin, evidence.noise or 0)
    for side, own, other in ("compare", cmp, ref), ("reference", ref, cmp):
        if tail := extra_tail(own, other, distance):
            kind = "slow tail" if tail.offset > 0 else "fast mode"
            size = f"{tail.share:.0%} of its samples around {units.percent(tail.offset, '+.0f')}"
            if tail.other_share <= STRAY_SHARE:
                return f"only the {side} side has a {kind}, with {size}"
            return (
                f"the {side} side has a larger {kind}, with {size} against {tail.other_share:.0%}"
            )
    return None


def is_timer_step(evidence: Evidence, limit: float) -> bool:
    """Whether samples that moved between two ticks of a coarse timer overstate a change.

    The middle half of such samples moves twice as far as the time behind them.
    """
    assert evidence.ratio is not None
    difference = abs(time_of(evidence.cmp) - time_of(evidence.ref))
    if evidence.basis is not Basis.SAMPLES or difference > COARSEST_TICK:
        return False
    ref, cmp = (
        mean(
            [math.log(mean_without_strays(run.ordered)) for run in side if run.ordered is not None]
        )
        for side in (evidence.ref, evidence.cmp)
    )
    return abs(cmp - ref) <= min(limit, _OVERSTATED * abs(evidence.ratio.value))


def mean_shift(evidence: Evidence) -> float:
    """The log ratio of the means, which a tail moves even where the centre stays."""
    ref, cmp = ([math.log(_mean_time(run)) for run in s] for s in (evidence.ref, evidence.cmp))
    return mean(cmp) - mean(ref)


def _mean_time(run: Run) -> float:
    return (run.measurement.summary and run.measurement.summary.mean) or run.centre


def _pooled(runs: Sequence[Run]) -> Samples:
    """The samples of all runs, as if their centres were equal."""
    parts = [Samples(run.ordered, run.centre) for run in runs if run.ordered is not None]
    if len(parts) == 1:
        return parts[0]
    return Samples(np.sort(np.concatenate([ordered / centre for ordered, centre in parts])), 1.0)


def _mean_doubt(evidence: Evidence, margin: float) -> str | None:
    """Without samples, a tail shows as a mean that moved apart from the quartiles."""
    shift = mean_shift(evidence)
    apart = shift - (log_time(evidence.cmp) - log_time(evidence.ref))
    summaries = [s for run in (*evidence.ref, *evidence.cmp) if (s := run.measurement.summary)]
    deviations = [min(s.relative_stdev or 0, 1e30) for s in summaries]
    error = max(d / math.sqrt(s.size or 1) for d, s in zip(deviations, summaries, strict=True))
    # A share p of far samples moves the mean by the root of p times the deviation that it adds.
    by_strays = max(math.sqrt(STRAY_SHARE) * max(deviations), _MEAN_ERRORS * error)
    if abs(apart) <= max(margin / 2, by_strays):
        return None
    return f"the mean moved by {units.percent(math.expm1(shift), '+.1f')}, so a tail has changed"
