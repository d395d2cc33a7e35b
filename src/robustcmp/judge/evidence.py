"""What the runs of two sides say about their ratio, before any verdict."""

import math
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from robustcmp.judge.noise import DEFAULT_MODEL, Features, NoiseModel, Sources
from robustcmp.judge.runs import Basis, Run, basis_of, reduce_run
from robustcmp.model.measurements import Floats
from robustcmp.model.summaries import RunSummary
from robustcmp.stats.estimate import NO_SPREAD, Estimate, Spread, mean, median
from robustcmp.stats.repeats import (
    Centred,
    Noise,
    blend,
    centre_group,
    expected_scale,
    robust_mean,
    robust_scale,
)

WIDEST_NOISE = 1.0  # Beyond this scale an interval says nothing, and its ends would overflow.


class NoiseSource(StrEnum):
    """Where most of what is known about a row's noise comes from."""

    INFERRED = "inferred"
    MEASURED = "measured"
    LEARNT = "learnt"


class Prior(NamedTuple):
    """What is known about a state's noise before its runs are looked at."""

    known: Spread = NO_SPREAD  # A noise profile supplies this.
    model: NoiseModel = DEFAULT_MODEL
    different_machines: bool = False
    disturbed: Collection[str] = ()  # The sources of runs that are outliers in many states.


class RunNoise(NamedTuple):
    """The t distribution of the error in each of some runs' log times."""

    own: Floats  # This part of the scale is independent from state to state.
    shared: Floats  # This part moves all the states of one process together.
    dof: Floats

    @property
    def scale(self) -> Floats:
        return np.hypot(self.own, self.shared)


class SideEvidence(NamedTuple):
    runs: Sequence[Run]
    outliers: tuple[int, ...]  # These are the indices of the runs that do not count.
    time: float
    noise: Noise | None  # It comes from this side's runs alone, and from the profile.
    squares: Sequence[
        float
    ]  # These are the model's sizes for a typical run, if there are features.

    @property
    def kept(self) -> Sequence[Run]:
        if not self.outliers:
            return self.runs
        return [run for index, run in enumerate(self.runs) if index not in self.outliers]


class Evidence(NamedTuple):
    ref: SideEvidence
    cmp: SideEvidence
    basis: Basis
    ratio: Estimate | None = None  # This estimates log(cmp / ref), if anything tells of the noise.
    noise: float = 0.0  # This is the scale of one run's log time that the estimate rests on.
    source: NoiseSource = NoiseSource.INFERRED
    between_machines: float = 0.0  # No number of runs lessens this part of the error.


def estimate_change(ref: Sequence[Run], cmp: Sequence[Run], basis: Basis, prior: Prior) -> Evidence:
    groups = centre_sides([ref, cmp], prior)
    before, after = _side(ref, groups[0], prior), _side(cmp, groups[1], prior)
    measured = groups[0].spread.plus(groups[1].spread)
    ref, cmp = before.kept, after.kept
    inferred = _inferred(_features(ref), _features(cmp), before.squares, after.squares, prior.model)
    noise = blend(inferred, measured.plus(prior.known))
    if noise is None:
        return Evidence(before, after, basis)
    error = noise.scale * math.sqrt(1 / len(ref) + 1 / len(cmp))
    if noise is not inferred:
        error = max(error, least_error(ref, cmp, prior.model))
    ratio = Estimate(groups[1].centre - groups[0].centre, error, noise.dof)
    ratio, lasting = _across_machines(ratio, inferred or noise, ref[0], prior)
    source = source_of(measured, prior.known)
    return Evidence(before, after, basis, ratio, min(noise.scale, WIDEST_NOISE), source, lasting)


def estimate_paired(
    ref: Sequence[Run],
    cmp: Sequence[Run],
    basis: Basis,
    prior: Prior,
    inferred: Noise | None = None,
) -> Evidence:
    """Estimate from runs that came in pairs, so that what a round did to both sides cancels.

    `inferred` replaces the noise of one run that the runs hint at.
    """
    changes = [math.log(b.centre) - math.log(a.centre) for a, b in zip(ref, cmp, strict=True)]
    if inferred is None:
        # Only the pair of median noise speaks, so that a disturbed round cannot excuse itself.
        hinted = (inferred_noise([a], [b], prior.model) for a, b in zip(ref, cmp, strict=True))
        ranked = sorted(filter(None, hinted))
        inferred = ranked[len(ranked) // 2] if ranked else None
    # A change holds the noise of two runs.
    of_change = inferred and inferred._replace(scale=inferred.scale * math.sqrt(2))
    found = robust_mean(changes, of_change, prior.known._replace(squares=2 * prior.known.squares))
    outliers = found.outliers if found else ()
    before, after = (
        _side(runs, centre_group([math.log(run.centre) for run in runs], math.inf, outliers), prior)
        for runs in (ref, cmp)
    )
    if found is None:
        return Evidence(before, after, basis)
    error = max(found.estimate.error, least_error(before.kept, after.kept, prior.model))
    noise = found.noise._replace(scale=found.noise.scale / math.sqrt(2))
    ratio = found.estimate._replace(error=error)
    ratio, lasting = _across_machines(ratio, inferred or noise, ref[0], prior)
    source = source_of(Spread(0.0, len(changes) - 1), prior.known)
    return Evidence(before, after, basis, ratio, min(noise.scale, WIDEST_NOISE), source, lasting)


def _across_machines(
    ratio: Estimate, noise: Noise, run: Run, prior: Prior
) -> tuple[Estimate, float]:
    """The final estimate, and the part of its error that comes from two machines."""
    value, error, dof = ratio
    lasting = 0.0
    if prior.different_machines:
        machines = prior.model.between_machines(noise, run.summary.uses_gpu)
        lasting, total = machines.scale, math.hypot(error, machines.scale)
        error, dof = total, total**2 / (error**2 / dof + lasting**2 / machines.dof)
    return Estimate(value, min(error, WIDEST_NOISE), dof), lasting


def estimate_side(runs: Sequence[Run], prior: Prior) -> SideEvidence:
    """One side by itself."""
    return _side(runs, centre_sides([runs], prior)[0], prior)


def run_noise(summaries: Sequence[RunSummary], model: NoiseModel = DEFAULT_MODEL) -> RunNoise:
    """The noise that each run suggests by itself. It is NaN for a run without a time or spread."""
    columns = np.full((3, len(summaries)), np.nan)
    for index, summary in enumerate(summaries):
        basis = basis_of(summary)
        if basis is not None and (features := reduce_run(summary, basis).features):
            scale, dof = model.noise(model.run_squares(features))
            columns[:, index] = scale * math.sqrt(0.5), scale * math.sqrt(0.5), dof
    return RunNoise(*columns)


def source_of(measured: Spread, known: Spread) -> NoiseSource:
    if known.dof > measured.dof:
        return NoiseSource.LEARNT
    return NoiseSource.MEASURED if measured.dof else NoiseSource.INFERRED


def inferred_noise(ref: Sequence[Run], cmp: Sequence[Run], model: NoiseModel) -> Noise | None:
    """The noise of one run that accounts for all that the two sides hint at, if anything."""
    one, other = _features(ref), _features(cmp)
    if not one or not other:
        return None
    return _inferred(one, other, model.side_squares(one), model.side_squares(other), model)


def _inferred(
    ref: Sequence[Features],
    cmp: Sequence[Features],
    ref_squares: Sequence[float],
    cmp_squares: Sequence[float],
    model: NoiseModel,
) -> Noise | None:
    """The same, for a caller that already has each side's squares."""
    if not ref or not cmp:
        return None
    # The ratio holds this many times the variance of one run.
    multiple = 1 / len(ref) + 1 / len(cmp)
    share, other_share = 1 / (len(ref) * multiple), 1 / (len(cmp) * multiple)
    pairs = zip(ref_squares, cmp_squares, strict=True)
    squares = [share * first + other_share * second for first, second in pairs]
    squares[-2:] = [shift / multiple for shift in model.shift_squares(ref, cmp)]
    return model.noise(squares)


def least_error(ref: Sequence[Run], cmp: Sequence[Run], model: NoiseModel) -> float:
    """Runs that agree cannot rule out the error of sampling, or a host seen to have shifted."""
    one, other = _features(ref), _features(cmp)
    if not one or not other:
        return 0.0
    sampling = sum(mean([(h.error / h.centre) ** 2 for h in s]) / len(s) for s in (one, other))
    host_shift = model.shift_squares(one, other)[1]
    if not sampling + host_shift:
        return 0.0
    return model.noise(Sources(sampling=sampling, host_shift=host_shift)).scale


def centre_sides(sides: Sequence[Sequence[Run]], prior: Prior) -> list[Centred]:
    """Each side's log time and spread, without its odd runs."""
    logs = [[math.log(run.centre) for run in side] for side in sides]
    if max(map(len, sides)) <= 2:  # Of two runs, neither can be called the odd one.
        return [centre_group(values, math.inf) for values in logs]
    scale = robust_scale(logs, usual_scale([run for side in sides for run in side], prior))
    return [
        centre_group(values, scale, _disturbed_indices(side, prior.disturbed))
        for values, side in zip(logs, sides, strict=True)
    ]


def usual_scale(runs: Sequence[Run], prior: Prior) -> float:
    """The noise to expect of these runs. A median keeps a disturbed one from excusing itself."""
    scales = [prior.model.noise(prior.model.run_squares(one)).scale for one in _features(runs)]
    return expected_scale(median(scales) if scales else None, prior.known)


def _disturbed_indices(runs: Sequence[Run], disturbed: Collection[str]) -> list[int]:
    indices = [index for index, run in enumerate(runs) if run.summary.source in disturbed]
    return indices if 2 * len(indices) < len(runs) else []


def _side(runs: Sequence[Run], group: Centred, prior: Prior) -> SideEvidence:
    time = runs[0].centre if len(runs) == 1 else math.exp(group.centre)
    features = [
        run.features
        for index, run in enumerate(runs)
        if run.features and index not in group.outliers
    ]
    squares = prior.model.side_squares(features) if features else ()
    noise = blend(prior.model.noise(squares) if features else None, group.spread.plus(prior.known))
    return SideEvidence(runs, group.outliers, time, noise, squares)


def _features(runs: Sequence[Run]) -> list[Features]:
    return [run.features for run in runs if run.features]
