"""Reasons to withhold a verdict that the interval alone would give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from robustcmp.judge.evidence import Evidence
from robustcmp.judge.runs import Basis, Run
from robustcmp.stats.estimate import mean, median
from robustcmp.stats.shape import OUTLIER_SHARE, Samples, Tail, find_tail, tick, winsorized_mean
from robustcmp.support import units

CLOCK_SHARE = 0.25  # The clock is named if it could explain this share of a change.
COARSEST_TICK = 1.05e-6  # Some GPUs time in steps of 1.024 µs.
# Between two ticks the mean moves half as far as the centre, so less than this share of it.
MEAN_BETWEEN_TICKS = 0.7
# A tail lies this many margins out. With the default margin, that is just over the coarsest tick.
TAIL_MARGINS = 2.2
# Where the host takes part, small tails come and go. A new tail stands out from those if it moves
# the mean by this many times the noise.
OUTSTANDING_NOISES = 4.0
# Stalls count if they move the mean by this share and by this many standard errors, which takes
# about four of them. Even one counts if it moves the mean by the last share.
LEAST_STALL_EFFECT = 0.1
STALL_ERRORS = 2.0
CERTAIN_STALL_EFFECT = 0.5
# Without samples, a tail counts if it moves the mean by this share of the margin and by this many
# standard errors.
TAIL_EFFECT_MARGINS = 0.5
TAIL_EFFECT_ERRORS = 3.0


class Shape(NamedTuple):
    """How the distribution changed, apart from its centre."""

    words: str
    stands_out: bool  # It is new and moves the mean so far that noise does not explain it.


class Clocks(NamedTuple):
    """The SM clock moved in a way that could explain a good part of a change."""

    words: str
    explain_all: bool


def clock_doubt(evidence: Evidence, limit: float) -> Clocks | None:
    """A time changes by at most the inverse ratio of the clocks. `limit` is the log margin."""
    assert evidence.ratio is not None
    ref_clock, cmp_clock = _clock(evidence.ref.kept), _clock(evidence.cmp.kept)
    if ref_clock is None or cmp_clock is None:
        return None
    change, error, _ = evidence.ratio
    explained = (math.log(ref_clock) - math.log(cmp_clock)) * math.copysign(1, change)
    if explained <= CLOCK_SHARE * max(abs(change), limit):
        return None
    words = f"SM clock went from {units.megahertz(ref_clock)} to {units.megahertz(cmp_clock)}"
    return Clocks(words, abs(change) <= explained + min(error, explained))


def _clock(runs: Sequence[Run]) -> float | None:
    clocks = [run.summary.clock for run in runs if run.summary.clock]
    return mean(clocks) if clocks else None


def is_timer_step(evidence: Evidence, limit: float) -> bool:
    """Whether samples that moved between two ticks of a coarse timer overstate a change.

    The middle half of such samples moves twice as far as the time behind them.
    """
    assert evidence.ratio is not None
    moved = abs(evidence.cmp.time - evidence.ref.time)
    if moved > COARSEST_TICK:
        return False
    sides = _samples(evidence.ref.kept), _samples(evidence.cmp.kept)
    if not all(sides):
        return False
    ref, cmp = (mean([math.log(winsorized_mean(run.ordered)) for run in s]) for s in sides)
    if abs(cmp - ref) > min(limit, MEAN_BETWEEN_TICKS * abs(evidence.ratio.value)):
        return False
    return moved <= tick([run.ordered for side in sides for run in side])


def shape_doubt(evidence: Evidence, margin: float) -> Shape | None:
    """Say what moved apart from the centre, if anything did."""
    if evidence.basis < Basis.QUARTILES:
        return None
    ref, cmp = _samples(evidence.ref.kept), _samples(evidence.cmp.kept)
    if not ref or not cmp:
        return _mean_doubt(evidence, margin, has_samples=False)
    if tail := find_tail(cmp, ref, TAIL_MARGINS * max(margin, _lesser_noise(evidence))):
        return _shape(
            _tail_words(tail, evidence), evidence, is_new=tail.other_share <= OUTLIER_SHARE
        )
    return _mean_doubt(evidence, margin, has_samples=True)


def mean_disagrees(evidence: Evidence) -> bool:
    """Whether the mean moved against the centre, both with and without the outlying runs."""
    ref, cmp, _, ratio, *_ = evidence
    assert ratio is not None
    changes = _mean_change(ref.runs, cmp.runs), _mean_change(ref.kept, cmp.kept)
    return all(change * ratio.value < 0 for change in changes)


def _mean_change(ref: Sequence[Run], cmp: Sequence[Run]) -> float:
    """The log ratio of the means, which a tail moves even where the centre stays."""
    before, after = (mean(list(map(_stated_mean, runs))) for runs in (ref, cmp))
    return math.log(after) - math.log(before)


def _stated_mean(run: Run) -> float:
    return (run.summary.stated and run.summary.stated.mean) or run.centre


def _lesser_noise(evidence: Evidence) -> float:
    """A tail adds to the noise of its own side and of the pair, and must not hide behind them."""
    ref, cmp = evidence.ref.noise, evidence.cmp.noise
    return min(ref.scale, cmp.scale) if ref and cmp else 0.0


def _shape(words: str, evidence: Evidence, *, is_new: bool = True) -> Shape:
    effect = units.percent(math.expm1(_mean_change(evidence.ref.runs, evidence.cmp.runs)), "+.1f")
    stands_out = abs(_skew_change(evidence)) > OUTSTANDING_NOISES * _lesser_noise(evidence)
    return Shape(f"{words}, and the mean moved by {effect}", is_new and stands_out)


def _tail_words(tail: Tail, evidence: Evidence) -> str:
    name, side = ("compare", evidence.cmp) if tail.is_first else ("reference", evidence.ref)
    kind = "slow tail" if tail.is_slow else "fast mode"
    offset, time = units.percent(tail.time / side.time - 1, "+.0f"), units.prefixed(tail.time, "s")
    size = f"with {tail.share:.0%} of its samples around {offset} ({time})"
    if tail.other_share <= OUTLIER_SHARE:
        return f"only the {name} side has a {kind}, {size}"
    return f"the {name} side has a larger {kind}, {size} against {tail.other_share:.0%}"


def _mean_doubt(evidence: Evidence, margin: float, *, has_samples: bool) -> Shape | None:
    """Stalls too rare to be a tail, and any tail where the samples are gone, show in the mean."""
    apart = _skew_change(evidence)
    if abs(apart) <= TAIL_EFFECT_MARGINS * margin:
        return None
    sides = [_deviations(side.kept) for side in (evidence.ref, evidence.cmp)]
    deviation, error = max(side[0] for side in sides), math.hypot(sides[0][1], sides[1][1])
    by_chance = min(STALL_ERRORS * error, CERTAIN_STALL_EFFECT)
    # A share p of far samples moves the mean by the root of p times the deviation that it adds.
    by_outliers = math.sqrt(OUTLIER_SHARE) * deviation
    if not has_samples and abs(apart) > max(by_outliers, TAIL_EFFECT_ERRORS * error):
        return _shape("a tail has changed", evidence)
    if math.expm1(abs(apart)) <= max(margin, LEAST_STALL_EFFECT, by_chance):
        return None
    name = "compare" if apart > 0 else "reference"
    return _shape(f"the {name} side has rare, long stalls", evidence)


def _skew_change(evidence: Evidence) -> float:
    """How much further the mean moved than the centre, in the median run of each side."""
    ref, cmp = ([_skew(run) for run in side.kept] for side in (evidence.ref, evidence.cmp))
    return cmp[0] - ref[0] if len(ref) == len(cmp) == 1 else median(cmp) - median(ref)


def _skew(run: Run) -> float:
    return math.log(_stated_mean(run) / run.centre)


def _deviations(runs: Sequence[Run]) -> tuple[float, float]:
    """The relative deviation of a typical run's samples, and the standard error of the mean."""
    summaries = [run.summary.stated for run in runs if run.summary.stated]
    stated = (one.relative_stdev or 0.0 for one in summaries)
    deviation = median([one if 0 <= one < 1e30 else 0.0 for one in stated] or [0.0])
    return deviation, deviation / math.sqrt(sum(one.size or 1 for one in summaries) or 1)


def _samples(runs: Sequence[Run]) -> list[Samples]:
    return [Samples(run.ordered, run.centre) for run in runs if run.ordered is not None]
