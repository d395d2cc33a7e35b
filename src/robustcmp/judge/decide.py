"""The default rule: an interval for the ratio of the centres, held against a margin."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from robustcmp.judge.bounds import verdict_from_bound
from robustcmp.judge.doubts import (
    Clocks,
    Shape,
    clock_doubt,
    is_timer_step,
    mean_disagrees,
    shape_doubt,
)
from robustcmp.judge.evidence import (
    WIDEST_NOISE,
    Evidence,
    NoiseSource,
    SideEvidence,
    Sides,
    estimate_changes,
)
from robustcmp.judge.runs import (
    FEWEST_SAMPLES,
    Basis,
    common_basis,
    reduce_run,
    summarize_all,
    timed_runs,
)
from robustcmp.judge.verdict import MeasuredPair, Timing, Verdict
from robustcmp.model.measurements import RunSummary
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import MARGIN_TIME, Settings
from robustcmp.stats.estimate import Estimate
from robustcmp.support import units

# The same machine code in another build has moved a short kernel by this many seconds at most.
REBUILD_SHIFT = 0.3e-6
# The default margin time stands for the resolution of CUDA's events. The host's timer is finer, so
# for a CPU time it counts for at most this share. For a mean over many calls it counts for nothing.
MOST_FOR_HOST_TIMER = 0.25

_RUNS_ADVISED = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_WIDEST_HALF_WIDTH = 30.0  # This keeps the ends of an interval finite.
_BASIS_NOTES = {
    Basis.QUARTILES: " Judged from the quartiles, without samples.",
    Basis.MEAN: " Judged from the mean and deviation, without samples.",
    Basis.BARE_MEAN: " Judged from the runs' means alone.",
}
_NOISE_WORDS = {
    NoiseSource.INFERRED: "the noise between runs is inferred to be about {}",
    NoiseSource.MEASURED: "the noise between these runs is measured at about {}",
    NoiseSource.LEARNT: "the noise learnt from earlier runs is about {}",
}
_INSPECT_SAMPLES = "a look at the samples"


class Levels(NamedTuple):
    """The confidences at which one analysis of the evidence is judged."""

    confidence: float
    same_confidence: float


class _Test(NamedTuple):
    """Where an estimate lies, between zero and the margin."""

    limit: float  # This is the margin, as a log ratio.
    margin_words: str
    is_real: bool  # Its interval excludes zero.
    exceeds: bool  # It lies beyond the margin.
    is_changed: bool  # Both hold clearly enough for FAST or SLOW.
    is_within: bool  # It lies within the margin clearly enough for SAME.


class _Conclusion(NamedTuple):
    status: Status
    reason: Reason
    message: str
    remedy: str | None = None


def judge_pairs(pairs: Sequence[MeasuredPair]) -> Iterator[Verdict]:
    """A verdict on each pair, which depends on no other. All have one seed and one model."""
    if not pairs:
        return
    runs = [run for pair in pairs for run in (*pair.ref, *pair.cmp)]
    each = iter(summarize_all(runs, pairs[0].settings.seed))
    summaries = [([*islice(each, len(one.ref))], [*islice(each, len(one.cmp))]) for one in pairs]
    timed = [_sides(*both, pair) for both, pair in zip(summaries, pairs, strict=True)]
    found = iter(estimate_changes(list(filter(None, timed))))
    for (ref, cmp), sides, pair in zip(summaries, timed, pairs, strict=True):
        if sides is None:
            yield unknown(ref, cmp)
            continue
        evidence = next(found)
        verdict = decide(evidence, pair.settings)
        if left_out := list(_left_out(evidence, len(ref) + len(cmp))):
            verdict = verdict._replace(
                message=f"{verdict.message} Left out: {'; '.join(left_out)}."
            )
        yield verdict


def _sides(
    ref: Sequence[RunSummary], cmp: Sequence[RunSummary], pair: MeasuredPair
) -> Sides | None:
    ref, cmp = timed_runs(ref), timed_runs(cmp)
    if not ref or not cmp:
        return None
    basis = common_basis([*ref, *cmp])
    before, after = [reduce_run(run, basis) for run in ref], [reduce_run(run, basis) for run in cmp]
    return Sides(before, after, basis, pair.prior)


def _left_out(evidence: Evidence, given: int) -> Iterator[str]:
    if untimed := given - len(evidence.ref.runs) - len(evidence.cmp.runs):
        yield f"{units.count(untimed, 'run')} with too little timing of this state"
    for name, side in ("reference", evidence.ref), ("compare", evidence.cmp):
        for time, source in sorted(
            (side.runs[i].centre, side.runs[i].summary.source) for i in side.outliers
        ):
            change = units.percent(time / side.time - 1, "+.0f")
            yield f"an odd {name} run, at {change}" + (f" ({source})" if source else "")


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


def margins_at(
    settings: Settings, time: float, timing: str, is_averaged: bool
) -> tuple[float, float]:
    """The least change that counts, and the most doubt that SAME allows, as shares of `time`.

    They differ only for the default margin time. Its half microsecond may cover what is unknown
    about a short kernel, but not a change that was measured and that no rebuild explains.
    """
    least = most = settings.margin_time / time
    if settings.margin_time == MARGIN_TIME and not settings.margin_time_is_explicit:
        if timing == "cpu":
            most = 0.0 if is_averaged else min(most, MOST_FOR_HOST_TIMER)
        least = min(most, REBUILD_SHIFT / time)
    return max(settings.margin, least), max(settings.margin, most)


def margin_at(settings: Settings, time: float, timing: str, is_averaged: bool) -> float:
    """The least change that counts once it is measured clearly, as a share of `time`."""
    return margins_at(settings, time, timing, is_averaged)[0]


def decide(evidence: Evidence, settings: Settings, levels: Levels | None = None) -> Verdict:
    """An interim analysis passes stricter `levels`, so that all together keep the settings'."""
    levels = levels or Levels(settings.confidence, settings.same_confidence)
    ref, cmp = (
        timing_of(evidence.ref, levels.confidence),
        timing_of(evidence.cmp, levels.confidence),
    )
    first, ratio = evidence.cmp.runs[0].summary, evidence.ratio
    shorter = min(evidence.ref.time, evidence.cmp.time)
    least, widest = margins_at(settings, shorter, first.timing, first.is_averaged)
    if ratio is None:
        return _without_spread(evidence)._replace(ref=ref, cmp=cmp, margin=widest)
    size, half_width = abs(ratio.value), ratio.half_width(levels.confidence)
    doubt = ratio.one_sided_width(levels.same_confidence)
    margin = least if math.log1p(least) < size <= math.log1p(widest) else widest
    limit = math.log1p(margin)
    test = _Test(
        limit=limit,
        margin_words=_margin_words(margin, shorter, settings),
        is_real=size > half_width,
        exceeds=size > limit,
        # Within the half microsecond, a change must exceed the lesser margin beyond doubt.
        is_changed=size > max(half_width, limit + (doubt if margin < widest else 0)),
        is_within=size + doubt <= limit,
    )
    shape = shape_doubt(evidence, widest)
    conclusion = _concluded(evidence, test, shape, settings)
    if conclusion.reason in (Reason.MAY_BE_NOISE, Reason.MAY_EXCEED_MARGIN):
        remedy = _remedy_for_noise(evidence, ratio, math.log1p(least), levels)
        conclusion = conclusion._replace(remedy=remedy)
    if not test.is_within and (clocks := clock_doubt(evidence, limit)):
        conclusion = _with_clocks(conclusion, clocks, ratio, test)
    advice = f" To settle it: {conclusion.remedy}." if conclusion.remedy else ""
    half_width = min(half_width, _WIDEST_HALF_WIDTH)
    return Verdict(
        status=conclusion.status,
        reason=conclusion.reason,
        message=conclusion.message + advice + _BASIS_NOTES.get(evidence.basis, ""),
        remedy=conclusion.remedy,
        ref=ref,
        cmp=cmp,
        change_low=math.expm1(ratio.value - half_width),
        change_high=math.expm1(ratio.value + half_width),
        margin=margin,
        p_value=ratio.p_value(),
        error=ratio.error,
        dof=ratio.dof,
        shared_error=evidence.shared_error,
        same_bound=math.expm1(min(size + doubt, _WIDEST_HALF_WIDTH)),
        noise_source=evidence.source.value,
        shape=shape.words if shape else None,
    )


def _margin_words(margin: float, time: float, settings: Settings) -> str:
    if margin > settings.margin:
        return f"the {units.prefixed(margin * time, 's')} margin"
    return f"the {100 * margin:g}% margin"


def _concluded(
    evidence: Evidence, test: _Test, shape: Shape | None, settings: Settings
) -> _Conclusion:
    assert evidence.ratio is not None
    if test.is_changed:
        return _changed(evidence, evidence.ratio, test, shape)
    if shape and (test.is_within or shape.stands_out):
        centre = "did not clearly leave" if test.exceeds else "stays within"
        message = f"The centre {centre} {test.margin_words}, but {shape.words}."
        return _Conclusion(Status.AMBG, Reason.SHAPE_CHANGED, message, _INSPECT_SAMPLES)
    if test.is_within:
        return _unchanged(abs(evidence.ratio.value), test.margin_words, settings)
    return _too_noisy(evidence, test, shape)


def _with_clocks(
    conclusion: _Conclusion, clocks: Clocks, ratio: Estimate, test: _Test
) -> _Conclusion:
    if clocks.explain_all and test.exceeds:
        word = "slower" if ratio.value > 0 else "faster"
        message = f"It is {word}, but the {clocks.words}, which could explain that."
        return _Conclusion(Status.AMBG, Reason.CLOCK_CHANGED, message, "locked clocks")
    part = "it" if clocks.explain_all else "part of it"
    note = f" The {clocks.words}, which could explain {part}."
    return conclusion._replace(message=conclusion.message + note)


def _changed(evidence: Evidence, ratio: Estimate, test: _Test, shape: Shape | None) -> _Conclusion:
    status, reason = (
        (Status.SLOW, Reason.SLOWER) if ratio.value > 0 else (Status.FAST, Reason.FASTER)
    )
    word = reason.value
    if is_timer_step(evidence, test.limit):
        message = f"It is {word} by under one step of a coarse timer, and the mean is not."
        return _Conclusion(Status.AMBG, Reason.TIMER_STEP, message, "a longer kernel")
    if shape and mean_disagrees(evidence):
        message = f"Most samples are {word} but the mean is not: {shape.words}."
        return _Conclusion(Status.AMBG, Reason.SHAPE_CHANGED, message, _INSPECT_SAMPLES)
    message = f"{word.capitalize()} by more than {test.margin_words}, and more than noise explains"
    return _Conclusion(status, reason, _with_shape(message, shape))


def _unchanged(size: float, of_margin: str, settings: Settings) -> _Conclusion:
    needs_time = size > math.log1p(settings.margin)
    level = f"{100 * settings.same_confidence:g}%"
    return _Conclusion(
        Status.SAME,
        Reason.WITHIN_MARGIN_TIME if needs_time else Reason.WITHIN_MARGIN,
        f"Any change lies within {of_margin}, at {level} confidence.",
    )


def _too_noisy(evidence: Evidence, test: _Test, shape: Shape | None) -> _Conclusion:
    """The figure is that of the noisier side, as the row shows it. Other causes are named."""
    assert evidence.ratio is not None
    scales = [side.noise.scale for side in (evidence.ref, evidence.cmp) if side.noise]
    causes = [_NOISE_WORDS[evidence.source].format(units.percent(min(max(scales), WIDEST_NOISE)))]
    notable = evidence.ratio.error / 2
    if evidence.shifts.mode > notable:
        causes.append("the samples moved between two modes")
    if evidence.shifts.host > notable:
        causes.append("the host's speed may differ between the sides")
    if evidence.between_machines > notable:
        causes.append(
            "the store allows several levels" if evidence.has_open_level else "two machines differ"
        )
    noise = ", and ".join(causes)
    if test.exceeds:
        doubt = "lie within" if test.is_real else "be noise"
        message = f"It exceeds {test.margin_words}, but {noise}, so it may {doubt}"
        return _Conclusion(Status.AMBG, Reason.MAY_BE_NOISE, _with_shape(message, shape))
    message = f"It measures within {test.margin_words}, but {noise}, so it may lie beyond"
    return _Conclusion(Status.AMBG, Reason.MAY_EXCEED_MARGIN, _with_shape(message, shape))


def _remedy_for_noise(evidence: Evidence, ratio: Estimate, limit: float, levels: Levels) -> str:
    """As many runs as bring the interval's half width down to the margin.

    The estimate of an undecided row is mostly noise, so the advice must not count on it. That many
    runs give a verdict more often than not, wherever the true change lies.
    """
    runs = len(evidence.ref.kept), len(evidence.cmp.kept)
    lasting = evidence.between_machines
    one_run = max(ratio.error**2 - lasting**2, 0.0) / (1 / runs[0] + 1 / runs[1])
    for more in _RUNS_ADVISED:
        error = math.sqrt(one_run * (1 / (runs[0] + more) + 1 / (runs[1] + more)) + lasting**2)
        # Further runs measure the noise, but not how two machines differ.
        dof = ratio.dof if lasting else max(math.floor(ratio.dof), sum(runs) + 2 * more)
        if error < limit and Estimate(0, error, dof).half_width(levels.confidence) <= limit:
            return f"about {units.count(more, 'more run')}"
    if lasting > ratio.error / 2:
        return (
            "--machine, or a further point"
            if evidence.has_open_level
            else "both sides on one machine"
        )
    return "a wider margin, or many more runs"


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
    error = Estimate(0, scale / math.sqrt(len(side.kept)), side.noise.dof)
    factor = math.exp(min(error.half_width(confidence), _WIDEST_HALF_WIDTH))
    return Timing(time, time / factor, time * factor, scale, run_times, side.outliers)
