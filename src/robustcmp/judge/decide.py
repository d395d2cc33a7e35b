"""The default rule: an interval for the ratio of the centres, held against a margin."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from robustcmp.judge.advice import Levels, remedy_for_noise
from robustcmp.judge.bounds import verdict_from_bound
from robustcmp.judge.doubts import Shape, clock_doubt, is_timer_step, mean_change, shape_doubt
from robustcmp.judge.evidence import (
    WIDEST_NOISE,
    Evidence,
    NoiseSource,
    Prior,
    SideEvidence,
    estimate_change,
)
from robustcmp.judge.runs import (
    FEWEST_SAMPLES,
    Basis,
    common_basis,
    reduce_run,
    summarize,
    timed_runs,
)
from robustcmp.judge.verdict import MeasuredPair, Timing, Verdict
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import MARGIN_TIME, Settings
from robustcmp.model.summaries import RunSummary
from robustcmp.stats.estimate import Estimate
from robustcmp.support import units

# A margin of up to MARGIN_TIME stands for the resolution of CUDA's events. The host's timer is
# finer, so for a CPU time such a margin counts for at most this share. For a mean over many calls
# it counts for nothing.
MOST_FOR_HOST_TIMER = 0.25

_WIDEST_HALF_WIDTH = 30.0  # This keeps the ends of an interval finite.
_BASIS_NOTES = {
    Basis.QUARTILES: " Judged from the quartiles, without samples.",
    Basis.MEAN: " Judged from the mean and deviation, without samples.",
    Basis.BARE_MEAN: " Judged from the runs' means alone.",
}
_IGNORED_MARGIN_NOTE = (
    f" A margin time of up to {MARGIN_TIME * 1e6:g} us does not apply to means over many calls."
)
_NOISE_WORDS = {
    NoiseSource.INFERRED: "the noise between runs is inferred to be about {}",
    NoiseSource.MEASURED: "the noise between these runs is measured at about {}",
    NoiseSource.LEARNT: "the noise learnt from earlier runs is about {}",
}
_LOOK = "a look at the samples"


class _Conclusion(NamedTuple):
    status: Status
    reason: Reason
    message: str
    remedy: str | None = None


def judge_pair(pair: MeasuredPair) -> Verdict:
    ref, cmp = ([summarize(run, pair.settings.seed) for run in side] for side in pair[:2])
    return judge(ref, cmp, pair.settings, pair.prior)


def judge(
    ref: Sequence[RunSummary], cmp: Sequence[RunSummary], settings: Settings, prior: Prior
) -> Verdict:
    ref_timed, cmp_timed = timed_runs(ref), timed_runs(cmp)
    if not ref_timed or not cmp_timed:
        return unknown(ref, cmp)
    basis = common_basis([*ref_timed, *cmp_timed])
    before, after = ([reduce_run(run, basis) for run in side] for side in (ref_timed, cmp_timed))
    verdict = decide(estimate_change(before, after, basis, prior), settings)
    left_out = []
    if untimed := len(ref) + len(cmp) - len(ref_timed) - len(cmp_timed):
        left_out.append(f"{units.count(untimed, 'run')} with too little timing of this state")
    if verdict.ref.odd_runs or verdict.cmp.odd_runs:
        left_out += _odd_runs("reference", verdict.ref) + _odd_runs("compare", verdict.cmp)
    if left_out:
        return replace(verdict, message=f"{verdict.message} Left out: {'; '.join(left_out)}.")
    return verdict


def _odd_runs(name: str, side: Timing) -> list[str]:
    changes = (side.run_times[index] / (side.time or 1) - 1 for index in side.odd_runs)
    return [f"an odd {name} run, at {units.percent(one, '+.0f')}" for one in sorted(changes)]


def unknown(ref: Sequence[RunSummary], cmp: Sequence[RunSummary]) -> Verdict:
    """The verdict on a pair of which a side has no time."""
    if verdict := verdict_from_bound(ref, cmp):
        return verdict
    sides = {"the reference side": ref, "the compare side": cmp}
    causes = {name: why_untimed(runs[0]) for name, runs in sides.items() if not timed_runs(runs)}
    if len(causes) == 2 and len(set(causes.values())) == 1:
        causes = {"both sides": causes["the compare side"]}
    message = " ".join(f"On {name}, {cause}." for name, cause in causes.items())
    skipped = any(run.skip_reason is not None for run in (*ref, *cmp))
    return Verdict(
        Status.UNKNOWN, Reason.STATE_SKIPPED if skipped else Reason.TIMING_MISSING, message
    )


def why_untimed(run: RunSummary) -> str:
    if run.skip_reason is not None:
        return f"the state was skipped: {run.skip_reason.rstrip('. ') or 'no reason given'}"
    if run.stated is None or (run.stated.mean is None and run.stated.size != 0):
        return f"no {'batch' if run.timing == 'batch' else run.timing.upper()} time was recorded"
    if run.stated.size == 0:
        return "no sample was kept, as when the GPU is throttled throughout"
    return "the recorded time is not a positive number"


def decide(evidence: Evidence, settings: Settings, levels: Levels | None = None) -> Verdict:
    """An interim analysis passes stricter `levels`, so that all together keep the settings'."""
    levels = levels or Levels(settings.confidence, settings.same_confidence)
    ref, cmp = (timing_of(side, levels.confidence) for side in (evidence.ref, evidence.cmp))
    first, ratio = evidence.cmp.runs[0].summary, evidence.ratio
    shorter = min(evidence.ref.time, evidence.cmp.time)
    margin = margin_at(settings, shorter, first.timing, first.is_averaged)
    if ratio is None:
        return replace(_without_spread(evidence), ref=ref, cmp=cmp, margin=margin)
    half_width = ratio.half_width(levels.confidence)
    size, limit = abs(ratio.value), math.log1p(margin)
    bound = size + ratio.one_sided_width(levels.same_confidence)
    shape, of_margin = shape_doubt(evidence, margin), _margin_words(evidence, margin, settings)
    if size > limit and size > half_width:
        conclusion = _changed(evidence, ratio, limit, shape, of_margin)
    elif shape and (bound <= limit or shape.stands_out):
        centre = "stays within" if size <= limit else "did not clearly leave"
        message = f"The centre {centre} {of_margin}, but {shape.words}."
        conclusion = _Conclusion(Status.AMBG, Reason.SHAPE_CHANGED, message, _LOOK)
    elif bound <= limit:
        conclusion = _unchanged(size, of_margin, settings)
    else:
        remedy = remedy_for_noise(evidence, ratio, limit, levels)
        conclusion = _too_noisy(evidence, size > limit, shape, of_margin)._replace(remedy=remedy)
    advice = f" To settle it: {conclusion.remedy}." if conclusion.remedy else ""
    notes = _BASIS_NOTES.get(evidence.basis, "")
    if first.is_averaged and 0 < settings.margin_time < MARGIN_TIME:
        notes += _IGNORED_MARGIN_NOTE
    half_width = min(half_width, _WIDEST_HALF_WIDTH)
    return Verdict(
        status=conclusion.status,
        reason=conclusion.reason,
        message=conclusion.message + advice + notes,
        remedy=conclusion.remedy,
        ref=ref,
        cmp=cmp,
        change_low=math.expm1(ratio.value - half_width),
        change_high=math.expm1(ratio.value + half_width),
        margin=margin,
        p_value=ratio.p_value(),
        error=ratio.error,
        dof=ratio.dof,
        same_bound=math.expm1(min(bound, _WIDEST_HALF_WIDTH)),
        noise_source=evidence.source.value,
        shape=shape.words if shape else None,
    )


def margin_at(settings: Settings, time: float, timing: str, is_averaged: bool) -> float:
    """The larger of the two margins, as a share of `time`."""
    for_timer = settings.margin_time / time
    if settings.margin_time <= MARGIN_TIME and timing == "cpu":
        for_timer = 0.0 if is_averaged else min(for_timer, MOST_FOR_HOST_TIMER)
    return max(settings.margin, for_timer)


def _margin_words(evidence: Evidence, margin: float, settings: Settings) -> str:
    if margin > settings.margin:
        seconds = margin * min(evidence.ref.time, evidence.cmp.time)
        return f"the {units.prefixed(seconds, 's')} margin"
    return f"the {100 * margin:g}% margin"


def _changed(
    evidence: Evidence, ratio: Estimate, limit: float, shape: Shape | None, of_margin: str
) -> _Conclusion:
    status, reason = (
        (Status.SLOW, Reason.SLOWER) if ratio.value > 0 else (Status.FAST, Reason.FASTER)
    )
    word = reason.value
    if clocks := clock_doubt(evidence):
        message = f"It is {word}, but {clocks}, which could explain that."
        return _Conclusion(Status.AMBG, Reason.CLOCK_CHANGED, message, "locked clocks")
    if is_timer_step(evidence, limit):
        message = f"It is {word} by under one step of a coarse timer, and the mean is not."
        return _Conclusion(Status.AMBG, Reason.TIMER_STEP, message, "a longer kernel")
    if shape and mean_change(evidence) * ratio.value < 0:
        message = f"Most samples are {word} but the mean is not: {shape.words}."
        return _Conclusion(Status.AMBG, Reason.SHAPE_CHANGED, message, _LOOK)
    message = f"{word.capitalize()} by more than {of_margin}, and more than noise explains"
    return _Conclusion(status, reason, _with_shape(message, shape))


def _unchanged(size: float, of_margin: str, settings: Settings) -> _Conclusion:
    needs_time = size > math.log1p(settings.margin)
    level = f"{100 * settings.same_confidence:g}%"
    return _Conclusion(
        Status.SAME,
        Reason.WITHIN_MARGIN_TIME if needs_time else Reason.WITHIN_MARGIN,
        f"Any change lies within {of_margin}, at {level} confidence.",
    )


def _too_noisy(
    evidence: Evidence, exceeds_margin: bool, shape: Shape | None, of_margin: str
) -> _Conclusion:
    noise = _NOISE_WORDS[evidence.source].format(units.percent(evidence.noise))
    if evidence.between_machines:
        noise += f", and two machines may differ by {units.percent(evidence.between_machines)}"
    if exceeds_margin:
        message = f"It exceeds {of_margin}, but {noise}, so it may be noise"
        return _Conclusion(Status.AMBG, Reason.MAY_BE_NOISE, _with_shape(message, shape))
    message = f"It measures within {of_margin}, but {noise}, so it may lie beyond"
    return _Conclusion(Status.AMBG, Reason.MAY_EXCEED_MARGIN, _with_shape(message, shape))


def _with_shape(sentence: str, shape: Shape | None) -> str:
    return f"{sentence}; also, {shape.words}." if shape else f"{sentence}."


def _without_spread(evidence: Evidence) -> Verdict:
    if evidence.cmp.runs[0].summary.timing == "batch":
        cause, remedy = "Batch time is one mean a run", "about 2 more runs"
    else:
        cause = f"A side has fewer than {FEWEST_SAMPLES} samples, or no deviation"
        remedy = "more samples or about 2 more runs"
    message = f"{cause}, so there is no spread to judge by. To settle it: {remedy}."
    return Verdict(Status.AMBG, Reason.NO_SPREAD, message, remedy)


def timing_of(side: SideEvidence, confidence: float) -> Timing:
    """A side's time, with the interval that its own noise implies."""
    time, run_times = side.time, tuple([run.centre for run in side.runs])
    if side.noise is None:
        return Timing(time, run_times=run_times, odd_runs=side.outliers)
    scale = min(side.noise.scale, WIDEST_NOISE)
    error = Estimate(0, scale / math.sqrt(len(run_times) - len(side.outliers)), side.noise.dof)
    factor = math.exp(min(error.half_width(confidence), _WIDEST_HALF_WIDTH))
    return Timing(time, time / factor, time * factor, scale, run_times, side.outliers)
