"""What would settle a row that noise leaves undecided."""

import math
from typing import NamedTuple

from robustcmp.judge.evidence import Evidence
from robustcmp.judge.runs import Basis
from robustcmp.stats.estimate import Estimate
from robustcmp.support import units

MOST_RUNS_ADVISED = 30
# An estimate near the margin is unlikely to stay there. So no more is asked of its error than that
# the interval be as narrow as the margin, or else that it shrink by this factor.
LEAST_SHRINKING = 2.0


class Levels(NamedTuple):
    """The confidences at which one analysis of the evidence is judged."""

    confidence: float
    same_confidence: float


def runs_to_settle(evidence: Evidence, ratio: Estimate, limit: float, levels: Levels) -> float:
    """How many runs a side would give a verdict, were the estimate and the noise to stay.

    More runs shrink the error, and also lighten its tails, since they measure the noise.
    """
    so_far = 2 / (1 / len(evidence.ref.kept) + 1 / len(evidence.cmp.kept))
    lasting = evidence.between_machines
    variance = so_far * max(ratio.error**2 - lasting**2, 0.0)
    needed = math.inf
    for more in (1, 2, 4, 8, 16, 64):
        gained = 0 if lasting else 2 * more  # No run measures how two machines differ.
        future = ratio._replace(dof=math.floor(ratio.dof) + gained)
        room = _widest_error(future, limit, levels) ** 2 - lasting**2
        needed = min(needed, max(variance / room if room > 0 else math.inf, so_far + more))
        if needed <= so_far + 2 * more:
            break
    return needed


def _widest_error(ratio: Estimate, limit: float, levels: Levels) -> float:
    """The greatest error at which the estimate would be decided."""
    size, unit = abs(ratio.value), ratio._replace(error=1.0)
    half_width = unit.half_width(levels.confidence)
    if size > limit:
        return size / half_width
    for_same = (limit - size) / max(unit.one_sided_width(levels.same_confidence), 1e-9)
    return max(for_same, min(limit / half_width, ratio.error / LEAST_SHRINKING))


def remedy_for_noise(evidence: Evidence, ratio: Estimate, limit: float, levels: Levels) -> str:
    needed = runs_to_settle(evidence, ratio, limit, levels)
    more = needed - min(len(evidence.ref.kept), len(evidence.cmp.kept))
    if more <= MOST_RUNS_ADVISED:
        runs = f"about {units.count(max(1, math.ceil(more)), 'more run')}"
    elif evidence.between_machines:
        return "both sides on one machine"
    else:
        runs = f"over {MOST_RUNS_ADVISED} more runs"
    first = evidence.cmp.runs[0].summary
    could_have_samples = first.timing == ("gpu" if first.uses_gpu else "cpu")
    could_have_samples &= not first.is_averaged
    lacks_samples = Basis.BARE_MEAN < evidence.basis < Basis.SAMPLES
    return f"sidecars or {runs}" if could_have_samples and lacks_samples else runs
