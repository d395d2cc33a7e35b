"""What the runs of two sides say about their ratio, before any verdict."""

import math
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

from robustcmp.model.measurements import Measurement
from robustcmp.noise.model import noise_beside_shift
from robustcmp.noise.runs import Basis, Run, common_basis, reduce_run
from robustcmp.stats.estimate import Estimate, Spread, blend
from robustcmp.stats.resample import resample_runs
from robustcmp.stats.shape import deciles

# What an inferred variance counts for, in measured degrees of freedom: hosts differ more.
DEVICE_WEIGHT = 6
HOST_WEIGHT = 1.5

_LEAST_NOISE = 0.001  # runs that happen to agree exactly do not make a time certain
_WIDEST_ERROR = 1.0  # beyond this an interval says nothing, and its ends would overflow


class Evidence(NamedTuple):
    ref: Sequence[Run]
    cmp: Sequence[Run]
    basis: Basis
    noise: float | None  # of one run's log time; None where nothing tells
    ratio: Estimate | None  # of log(cmp / ref)


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)  # exact, so the order of runs and sides cannot matter


def log_time(runs: Sequence[Run]) -> float:
    return mean([math.log(run.centre) for run in runs])


def time_of(runs: Sequence[Run]) -> float:
    return runs[0].centre if len(runs) == 1 else math.exp(log_time(runs))


def weigh(
    ref: Sequence[Measurement], cmp: Sequence[Measurement], seed: int, known: Spread
) -> Evidence:
    """Weigh usable measurements; `known` is what a noise profile says of the state."""
    basis = common_basis([*ref, *cmp])
    sides = [[reduce_run(run, basis, seed) for run in side] for side in (ref, cmp)]
    measured = measured_spread(sides[0], seed).plus(measured_spread(sides[1], seed)).plus(known)
    noise = run_noise(sides, measured)
    if noise is None:
        return Evidence(sides[0], sides[1], basis, None, None)
    between = noise.error**2 * (1 / len(ref) + 1 / len(cmp))
    within = sum(mean([run.error**2 for run in side]) / len(side) for side in sides)
    error = min(math.sqrt(max(between, within)), _WIDEST_ERROR)
    ratio = Estimate(log_time(sides[1]) - log_time(sides[0]), error, noise.freedom)
    return Evidence(sides[0], sides[1], basis, noise.error, ratio)


def run_noise(sides: Sequence[Sequence[Run]], measured: Spread) -> Estimate | None:
    """The error of one run's log time, around zero."""
    inferred, weight = inferred_variance(sides)
    blended = blend(inferred, measured, weight)
    if blended is None:
        return None
    variance, freedom = blended
    return Estimate(0, min(max(math.sqrt(variance), _LEAST_NOISE), _WIDEST_ERROR), freedom)


def inferred_variance(sides: Sequence[Sequence[Run]]) -> tuple[float | None, float]:
    """The variance of one run's log time that the runs hint at, and how much that hint weighs."""
    if sides[0][0].device_noise is None:  # all runs share one basis
        return None, 0
    host = mean(_host_variances(sides))
    variance = mean([_own_variance(side) for side in sides]) + host
    return variance, DEVICE_WEIGHT + (HOST_WEIGHT - DEVICE_WEIGHT) * host / variance


def side_noises(evidence: Evidence) -> list[float | None]:
    """Each side's share of the pair's noise: a far shorter time is relatively noisier."""
    if evidence.noise is None or evidence.basis is Basis.BARE_MEAN:
        return [evidence.noise] * 2
    ref_host, cmp_host = _host_variances((evidence.ref, evidence.cmp))
    ref, cmp = _own_variance(evidence.ref) + ref_host, _own_variance(evidence.cmp) + cmp_host
    return [evidence.noise * math.sqrt(2 * side / (ref + cmp)) for side in (ref, cmp)]


def _own_variance(side: Sequence[Run]) -> float:
    return mean([(run.device_noise or 0) ** 2 + run.error**2 for run in side])


def _host_variances(sides: Sequence[Sequence[Run]]) -> list[float]:
    """A quiet run can hide the host's part, so one side that shows it speaks for both."""
    shares = [math.sqrt(mean([run.host_noise**2 for run in side])) for side in sides]
    if not any(shares):
        return shares
    times = list(map(time_of, sides))
    seconds = min(max(map(mul, shares, times)), _beside_shift(sides))
    return [min(max(shares), seconds / time) ** 2 for time in times]


def _beside_shift(sides: Sequence[Sequence[Run]]) -> float:
    if len(sides) != 2 or not all(run.is_steady for side in sides for run in side):
        return math.inf
    ref, cmp = ([deciles(r.ordered) for r in side if r.ordered is not None] for side in sides)
    if not ref:
        return math.inf
    pairs = zip(zip(*ref, strict=True), zip(*cmp, strict=True), strict=True)
    shifts = [mean(after) - mean(before) for before, after in pairs]
    return noise_beside_shift(time_of(sides[1]) - time_of(sides[0]), shifts)


def measured_spread(runs: Sequence[Run], seed: int) -> Spread:
    if len(runs) < 2:
        return Spread()
    replicates = resample_runs([math.log(run.centre) + run.shifts for run in runs], seed)
    return Spread(float(replicates.var()) * len(runs) ** 2, len(runs) - 1)
