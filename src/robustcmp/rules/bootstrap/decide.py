"""The default rule: an interval for the ratio of the centres, held against a margin."""

import math
from collections.abc import Sequence
from dataclasses import replace

from robustcmp.model.measurements import Measurement
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import MARGIN_TIME, Settings
from robustcmp.noise.evidence import Evidence, side_noises, time_of, weigh
from robustcmp.noise.runs import FEWEST_SAMPLES, Basis, Run, basis_of
from robustcmp.rules.bootstrap.doubts import clock_doubt, is_timer_step, mean_shift, shape_doubt
from robustcmp.rules.request import Request, known_spread
from robustcmp.rules.verdict import MeasuredPair, Timing, Verdict
from robustcmp.stats.estimate import Estimate, Spread
from robustcmp.support import units

_MOST_RUNS_ADVISED = 30
_MOST_FOR_HOST_TIMER = 0.25  # the default margin time suits CUDA events, not 100 ns on the host
_WIDEST_REACH = 30.0  # of a log time; keeps the ends of an interval finite
_BASIS_NOTES = {
    Basis.QUARTILES: " Judged from the quartiles, without samples.",
    Basis.MEAN: " Judged from the mean and deviation, without samples.",
    Basis.BARE_MEAN: " Judged from the runs' means alone.",
}


def judge_pair(pair: MeasuredPair, request: Request) -> Verdict:
    known = known_spread(pair.file, pair.occurrence, pair.ref[0], pair.cmp[0], request)
    return judge(pair.ref, pair.cmp, request.settings, known)


def judge(
    ref: Sequence[Measurement], cmp: Sequence[Measurement], settings: Settings, known: Spread
) -> Verdict:
    ref_timed, cmp_timed = timed_runs(ref), timed_runs(cmp)
    if not ref_timed or not cmp_timed:
        return unknown(ref, cmp)
    verdict = decide(weigh(ref_timed, cmp_timed, settings.seed, known), settings)
    if left_out := len(ref) + len(cmp) - len(ref_timed) - len(cmp_timed):
        note = f" Left out: {units.count(left_out, 'run')} with too little timing of this state."
        return replace(verdict, message=verdict.message + note)
    return verdict


def timed_runs(runs: Sequence[Measurement]) -> list[Measurement]:
    """The runs with a time; without those that have no spread, if others do."""
    bases = [(basis_of(run), run) for run in runs]
    return [run for basis, run in bases if basis] or [r for basis, r in bases if basis is not None]


def unknown(ref: Sequence[Measurement], cmp: Sequence[Measurement]) -> Verdict:
    """The verdict on a pair of which a side has no time."""
    sides = {"the reference side": ref, "the compare side": cmp}
    causes = {name: why_untimed(runs[0]) for name, runs in sides.items() if not timed_runs(runs)}
    if len(causes) == 2 and len(set(causes.values())) == 1:
        causes = {"both sides": causes["the compare side"]}
    message = " ".join(f"On {name}, {cause}." for name, cause in causes.items())
    skipped = any(run.state.skip_reason is not None for run in (*ref, *cmp))
    return Verdict(
        Status.UNKNOWN, Reason.STATE_SKIPPED if skipped else Reason.TIMING_MISSING, message
    )


def why_untimed(run: Measurement) -> str:
    if run.state.skip_reason is not None:
        return f"the state was skipped: {run.state.skip_reason.rstrip('. ') or 'no reason given'}"
    if run.summary is None or (run.summary.mean is None and run.summary.size != 0):
        return f"no {'batch' if run.timing == 'batch' else run.timing.upper()} time was recorded"
    if run.summary.size == 0:
        return "no sample was kept, as when the GPU is throttled throughout"
    return "the recorded time is not a positive number"


def decide(evidence: Evidence, settings: Settings) -> Verdict:
    ref_noise, cmp_noise = side_noises(evidence)
    ref = _timing(evidence.ref, ref_noise, evidence, settings)
    cmp = _timing(evidence.cmp, cmp_noise, evidence, settings)
    margin = _margin(evidence, settings)
    if evidence.ratio is None:
        return replace(_without_spread(evidence), ref=ref, cmp=cmp, margin=margin)
    status, reason, message, remedy = _conclude(evidence, evidence.ratio, margin, settings)
    if remedy:
        message += f" To settle it: {remedy}."
    half = min(evidence.ratio.half_width(settings.confidence), _WIDEST_REACH)
    return Verdict(
        status=status,
        reason=reason,
        message=message + _BASIS_NOTES.get(evidence.basis, ""),
        remedy=remedy,
        ref=ref,
        cmp=cmp,
        change_low=math.expm1(evidence.ratio.value - half),
        change_high=math.expm1(evidence.ratio.value + half),
        margin=margin,
        p_value=evidence.ratio.p_value(),
    )


def _margin(evidence: Evidence, settings: Settings) -> float:
    for_timer = settings.margin_time / min(time_of(evidence.ref), time_of(evidence.cmp))
    if settings.margin_time == MARGIN_TIME and evidence.cmp[0].measurement.timing == "cpu":
        for_timer = min(for_timer, _MOST_FOR_HOST_TIMER)
    return max(settings.margin, for_timer)


def _conclude(
    evidence: Evidence, ratio: Estimate, margin: float, settings: Settings
) -> tuple[Status, Reason, str, str | None]:
    size, limit = abs(ratio.value), math.log1p(margin)
    is_timed = margin > settings.margin
    shorter = min(time_of(evidence.ref), time_of(evidence.cmp))
    amount = units.prefixed(margin * shorter, "s") if is_timed else f"{100 * margin:g}%"
    of_margin = f"the {amount} margin"
    shape = shape_doubt(evidence, margin)
    if size > limit and size > ratio.half_width(settings.confidence):
        status, word = (
            (Status.SLOW, Reason.SLOWER) if ratio.value > 0 else (Status.FAST, Reason.FASTER)
        )
        if clocks := clock_doubt(evidence):
            message = f"It is {word}, but {clocks}, which could explain that."
            return Status.AMBG, Reason.CLOCK_CHANGED, message, "locked clocks"
        if is_timer_step(evidence, limit):
            message = f"It is {word} by under one step of a coarse timer, and the mean is not."
            return Status.AMBG, Reason.TIMER_STEP, message, "a longer kernel"
        if shape and mean_shift(evidence) * ratio.value < 0:
            message = f"Most samples are {word} but the mean is not: {shape}."
            return Status.AMBG, Reason.SHAPE_CHANGED, message, "a look at the samples"
        message = f"{word.capitalize()} by more than {of_margin}, and more than noise explains"
        return status, word, f"{message}; also, {shape}." if shape else f"{message}.", None
    is_within = size + ratio.reach(settings.same_confidence) <= limit
    if shape and size <= limit:
        message = f"The centre stays within {of_margin}, but {shape}."
        return Status.AMBG, Reason.SHAPE_CHANGED, message, "a look at the samples"
    if is_within:
        reason = (
            Reason.WITHIN_MARGIN_TIME
            if size > math.log1p(settings.margin)
            else Reason.WITHIN_MARGIN
        )
        return Status.SAME, reason, f"Any change lies within {of_margin}.", None
    remedy = _more_runs(evidence, ratio, limit, settings)
    noise = f"runs differ by about {units.percent(evidence.noise)}"
    if size > limit:
        message = f"It exceeds {of_margin}, but {noise}, so it may be noise"
        return (
            Status.AMBG,
            Reason.MAY_BE_NOISE,
            f"{message}; also, {shape}." if shape else f"{message}.",
            remedy,
        )
    message = f"It measures within {of_margin}, but {noise}, so it may lie beyond."
    return Status.AMBG, Reason.MAY_EXCEED_MARGIN, message, remedy


def runs_to_settle(evidence: Evidence, ratio: Estimate, limit: float, settings: Settings) -> float:
    """How many runs a side would give a verdict, were the estimate and the noise to stay."""
    size = abs(ratio.value)
    if size > limit:
        shrink = ratio.half_width(settings.confidence) / size
    else:
        shrink = ratio.reach(settings.same_confidence) / max(limit - size, 1e-9)
        # An estimate near the margin is unlikely to stay there, while the interval is this wide.
        to_margin = ratio.half_width(settings.confidence) / max(limit, 1e-9)
        shrink = min(shrink, max(to_margin, 2))
    return 2 / (1 / len(evidence.ref) + 1 / len(evidence.cmp)) * shrink**2


def _more_runs(evidence: Evidence, ratio: Estimate, limit: float, settings: Settings) -> str:
    needed = math.ceil(runs_to_settle(evidence, ratio, limit, settings))
    more = max(1, needed - min(len(evidence.ref), len(evidence.cmp)))
    if more > _MOST_RUNS_ADVISED:
        runs = f"over {_MOST_RUNS_ADVISED} more runs"
    else:
        runs = f"about {units.count(more, 'more run')}"
    has_sidecars = evidence.basis is Basis.SAMPLES
    first = evidence.cmp[0].measurement
    could_have = first.timing == ("cpu" if first.state.device is None else "gpu")
    return f"sidecars or {runs}" if could_have and not has_sidecars else runs


def _without_spread(evidence: Evidence) -> Verdict:
    if evidence.cmp[0].measurement.timing == "batch":
        cause, remedy = "Batch time is one mean a run", "about 2 more runs"
    else:
        cause = f"A side has fewer than {FEWEST_SAMPLES} samples, or no deviation"
        remedy = "more samples or about 2 more runs"
    message = f"{cause}, so there is no spread to judge by. To settle it: {remedy}."
    return Verdict(Status.AMBG, Reason.NO_SPREAD, message, remedy)


def _timing(
    runs: Sequence[Run], noise: float | None, evidence: Evidence, settings: Settings
) -> Timing:
    if noise is None or evidence.ratio is None:
        return Timing(time_of(runs))
    return timing_of(runs, Estimate(0, noise, evidence.ratio.freedom), settings)


def timing_of(runs: Sequence[Run], noise: Estimate, settings: Settings) -> Timing:
    """A side's time, with the interval that the noise of one run implies."""
    time = time_of(runs)
    half = min(noise.half_width(settings.confidence) / math.sqrt(len(runs)), _WIDEST_REACH)
    return Timing(time, time * math.exp(-half), time * math.exp(half), noise.error)
