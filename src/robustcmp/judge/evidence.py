"""What the runs of two sides say about their ratio, before any verdict.

The noise of one run is inferred by the model, and then updated with the scatter of repeated runs.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from robustcmp.judge.noise import DEFAULT_MODEL, Features, NoiseModel, Shifts, Variance, columns
from robustcmp.judge.runs import Basis, Run, basis_of, reduce_run
from robustcmp.model.measurements import Floats, RunSummary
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

_Record = TypeVar("_Record")
_NO_SHIFTS = Shifts(0.0, 0.0)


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
    disturbed: Collection[str] = ()  # The runs of these sources are outliers in many states.
    machine_range: float = 0.0  # The reference's true log time may lie this far from its runs.


class Sides(NamedTuple):
    """One state's runs on both sides, on the basis that they share."""

    ref: Sequence[Run]
    cmp: Sequence[Run]
    basis: Basis
    prior: Prior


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
    kept: Sequence[Run]  # Only these runs count.
    centred: Centred
    time: float
    noise: Noise | None  # It comes from this side's runs alone, and from the profile.
    # These two describe a typical run that counts. Bare means have neither.
    features: Features[float] | None
    variance: Variance[float] | None

    @property
    def outliers(self) -> tuple[int, ...]:
        return self.centred.outliers


class Evidence(NamedTuple):
    ref: SideEvidence
    cmp: SideEvidence
    basis: Basis
    ratio: Estimate | None = None  # This estimates log(cmp / ref), if anything tells of the noise.
    source: NoiseSource = NoiseSource.INFERRED
    shifts: Shifts[float] = _NO_SHIFTS
    shared_error: float = 0.0  # All the states of the same processes share this part of the error.
    between_machines: float = 0.0  # No number of runs lessens this part of the error.
    has_open_level: bool = False  # That part comes from a store that allows several levels.


def estimate_changes(rows: Sequence[Sides]) -> list[Evidence]:
    """The evidence on each row, which depends on no other. All must have the same model."""
    if not rows:
        return []
    model = rows[0].prior.model
    variances = _variances([run for row in rows for run in (*row.ref, *row.cmp)], model)
    sides = []
    for before, after, _, prior in rows:
        own = list(islice(variances, len(before))), list(islice(variances, len(after)))
        one, other = centre_sides([before, after], prior, own[0] + own[1])
        sides.append((_side(before, own[0], one, prior), _side(after, own[1], other, prior)))
    shifts = _shifts([(ref.features, cmp.features) for ref, cmp in sides], model)
    found = []
    for (ref, cmp), shift, (_, _, basis, prior) in zip(sides, shifts, rows, strict=True):
        ref_runs, cmp_runs = len(ref.kept), len(cmp.kept)
        inferred = _inferred(ref.variance, cmp.variance, shift, model, ref_runs, cmp_runs)
        measured = ref.centred.spread.plus(cmp.centred.spread)
        evidence = Evidence(ref, cmp, basis, None, _source(measured.dof, prior.known), shift)
        if noise := blend(inferred, measured.plus(prior.known)):
            error = noise.scale * math.sqrt(1 / ref_runs + 1 / cmp_runs)
            ratio = Estimate(cmp.centred.centre - ref.centred.centre, error, noise.dof)
            evidence = _with_ratio(evidence, ratio, (inferred or noise).scale, prior)
        found.append(evidence)
    return found


def estimate_paired(
    ref: Sequence[Run], cmp: Sequence[Run], basis: Basis, prior: Prior, noise_left: float = 1.0
) -> Evidence:
    """Estimate from runs that came in pairs, so that what a round did to both sides cancels.

    `noise_left` is the share of the inferred noise that the way of pairing them leaves.
    """
    model, rounds = prior.model, len(ref)
    changes = [math.log(b.centre) - math.log(a.centre) for a, b in zip(ref, cmp, strict=True)]
    variances = list(_variances([*ref, *cmp], model))
    own = variances[:rounds], variances[rounds:]
    shifts = _shifts([(a.features, b.features) for a, b in zip(ref, cmp, strict=True)], model)
    ranked = sorted(filter(None, map(_inferred, *own, shifts, [model] * rounds)))
    # Only the round of median noise speaks, so that a disturbed one cannot excuse itself.
    inferred = ranked[len(ranked) // 2] if ranked else None
    # A change holds the noise of two runs.
    of_change = inferred and Noise(noise_left * inferred.scale * math.sqrt(2), inferred.dof)
    found = robust_mean(changes, of_change, prior.known._replace(squares=2 * prior.known.squares))
    outliers = found.outliers if found else ()
    before, after = (
        _side(runs, its, centre_group(_logs(runs), math.inf, outliers), prior)
        for runs, its in zip((ref, cmp), own, strict=True)
    )
    (shift,) = shifts if rounds == 1 else _shifts([(before.features, after.features)], model)
    evidence = Evidence(before, after, basis, None, _source(rounds - 1, prior.known), shift)
    if found is None:
        return evidence
    one_run = (of_change or found.noise).scale / math.sqrt(2)
    return _with_ratio(evidence, found.estimate, one_run, prior)


def estimate_side(runs: Sequence[Run], prior: Prior) -> SideEvidence:
    """One side by itself."""
    variances = list(_variances(runs, prior.model))
    return _side(runs, variances, centre_sides([runs], prior, variances)[0], prior)


def run_noise(summaries: Sequence[RunSummary], model: NoiseModel = DEFAULT_MODEL) -> RunNoise:
    """The noise that each run suggests by itself. It is NaN for a run without a time or spread."""
    features = {
        index: own
        for index, run in enumerate(summaries)
        if (basis := basis_of(run)) is not None and (own := reduce_run(run, basis).features)
    }
    light, heavy, _ = model.variance(columns(list(features.values())), is_alone=True)
    noise = np.full((3, len(summaries)), np.nan)
    shares = np.array([[1 - model.shared_share], [model.shared_share]])
    noise[:, list(features)] = [*np.sqrt(shares * (light + heavy)), model.dof(light, heavy)]
    return RunNoise(*noise)


def centre_sides(
    sides: Sequence[Sequence[Run]],
    prior: Prior,
    variances: Sequence[Variance[float] | None] | None = None,
) -> list[Centred]:
    """Each side's log time and spread, without its outliers. `variances` are those of all runs."""
    logs = list(map(_logs, sides))
    if max(map(len, sides)) <= 2:  # Of two runs, neither can be called the outlier.
        return [centre_group(values, math.inf) for values in logs]
    usual = usual_scale([run for side in sides for run in side], prior, variances)
    scale = robust_scale(logs, usual)
    return [
        centre_group(values, scale, _disturbed_indices(side, prior.disturbed))
        for values, side in zip(logs, sides, strict=True)
    ]


def usual_scale(
    runs: Sequence[Run], prior: Prior, variances: Sequence[Variance[float] | None] | None = None
) -> float:
    """The noise to expect of these runs. A median keeps a disturbed one from excusing itself."""
    known = filter(None, variances or _variances(runs, prior.model))
    scales = [math.sqrt(one.light + one.heavy) for one in known]
    return expected_scale(median(scales) if scales else None, prior.known)


def _variances(runs: Sequence[Run], model: NoiseModel) -> Iterator[Variance[float] | None]:
    found = model.variance(columns([run.features for run in runs if run.features]))
    each = map(Variance, *(column.tolist() for column in found))
    return (next(each) if run.features else None for run in runs)


def _shifts(
    pairs: Sequence[tuple[Features[float] | None, Features[float] | None]], model: NoiseModel
) -> list[Shifts[float]]:
    known = [(ref, cmp) for ref, cmp in pairs if ref and cmp]
    found = model.shifts(columns([one[0] for one in known]), columns([one[1] for one in known]))
    each = map(Shifts, *(column.tolist() for column in found))
    return [next(each) if ref and cmp else _NO_SHIFTS for ref, cmp in pairs]


def _side(
    runs: Sequence[Run],
    variances: Sequence[Variance[float] | None],
    centred: Centred,
    prior: Prior,
) -> SideEvidence:
    kept, time, features, variance = runs, runs[0].centre, runs[0].features, variances[0]
    if len(runs) > 1:
        indices = [index for index in range(len(runs)) if index not in centred.outliers]
        kept, time = [runs[index] for index in indices], math.exp(centred.centre)
        features = _typical(Features, [run.features for run in kept])
        variance = _typical(Variance, [variances[index] for index in indices])
    inferred = variance and _noise(variance.light, variance.heavy, prior.model)
    noise = blend(inferred, centred.spread.plus(prior.known))
    return SideEvidence(runs, kept, centred, time, noise, features, variance)


def _typical(
    kind: Callable[..., _Record], runs: Sequence[Sequence[float] | None]
) -> _Record | None:
    """The mean of each field."""
    known = [run for run in runs if run]
    return kind(*map(mean, zip(*known, strict=True))) if known else None


def _inferred(
    ref: Variance[float] | None,
    cmp: Variance[float] | None,
    shifts: Shifts[float],
    model: NoiseModel,
    ref_runs: int = 1,
    cmp_runs: int = 1,
) -> Noise | None:
    """The noise of one run that accounts for all that the two sides suggest."""
    if not ref or not cmp:
        return None
    light = ref.light / ref_runs + cmp.light / cmp_runs + shifts.mode**2 + shifts.host**2
    heavy = ref.heavy / ref_runs + cmp.heavy / cmp_runs
    multiple = 1 / ref_runs + 1 / cmp_runs  # The ratio holds so many times the variance of one run.
    return _noise(light / multiple, heavy / multiple, model)


def _noise(light: float, heavy: float, model: NoiseModel) -> Noise:
    return Noise(math.sqrt(light + heavy), model.dof(light, heavy))


def _with_ratio(evidence: Evidence, ratio: Estimate, one_run: float, prior: Prior) -> Evidence:
    """Add to the runs' own error what their agreeing cannot rule out. `one_run` is their noise."""
    ref, cmp, basis, _, source, shifts, *_ = evidence
    value, error, dof = ratio
    model = prior.model
    if ref.variance and cmp.variance and (len(ref.kept) + len(cmp.kept) > 2 or prior.known.dof):
        sampling = ref.variance.sampling / len(ref.kept) + cmp.variance.sampling / len(cmp.kept)
        error = max(error, math.sqrt(sampling + shifts.host**2))
    machines = prior.machine_range / 3  # The interval then reaches well beyond that range.
    if prior.different_machines:
        cards = model.card_difference * ref.runs[0].summary.uses_gpu
        machines = math.hypot(machines, cards, model.machine_factor * one_run)
    shared = math.sqrt(model.shared_share * error**2 + machines**2)
    if machines:
        total = error**2 + machines**2
        machine_dof = model.dof(1.0, 1.0)  # Both the card and the host differ.
        error, dof = math.sqrt(total), total / (error**2 / dof + machines**2 / machine_dof)
    ratio = Estimate(value, min(error, WIDEST_NOISE), dof)
    shared, is_open = min(shared, ratio.error), prior.machine_range > 0
    return Evidence(ref, cmp, basis, ratio, source, shifts, shared, machines, is_open)


def _source(measured_dof: int, known: Spread) -> NoiseSource:
    if known.dof > measured_dof:
        return NoiseSource.LEARNT
    return NoiseSource.MEASURED if measured_dof else NoiseSource.INFERRED


def _logs(runs: Sequence[Run]) -> list[float]:
    return [math.log(run.centre) for run in runs]


def _disturbed_indices(runs: Sequence[Run], disturbed: Collection[str]) -> list[int]:
    indices = [index for index, run in enumerate(runs) if run.summary.source in disturbed]
    return indices if 2 * len(indices) < len(runs) else []
