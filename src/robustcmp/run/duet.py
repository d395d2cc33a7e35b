"""Which rows can be measured at once on one core, and which of those samples can be trusted.

A host's speed changes within seconds, so two consecutive processes meet different conditions. Two
that share a core alternate every few milliseconds, and meet the same ones. However, a sample that
is preempted also holds the other side's time slice.
"""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from robustcmp.judge.runs import FEWEST_SAMPLES, has_samples
from robustcmp.model.measurements import Floats, Measurement, Summary

# Both sides sample each state for this long. If each stopped by its own criterion, they would
# drift apart and measure a state at different moments.
SECONDS_A_STATE = 0.2

# A duet keeps at most this share of the noise that the same runs would have if interleaved.
NOISE_LEFT = 0.5

# Linux's time slice is 3 to 4 ms on a machine with eight cores or more, and never under 0.7 ms.
# A sample of 0.8 ms is preempted one time in five.
LONGEST_SAMPLE = 0.8e-3
_SHORTEST_TIME_SLICE = 0.7e-3
_MOST_PREEMPTED = 0.3

# A duet mistakes a benchmark's own long stalls for preemption, so it cannot see them change. A row
# stays interleaved if its stalls add this much more to one side's mean than to the other's.
_MOST_CHANGE_IN_STALLS = 0.05

# A benchmark that takes this many times as long on one core must have been using others, even if
# its threads were not seen. A busy host alone seldom costs that much.
_MOST_SLOWDOWN = 1.8


class Schedule(StrEnum):
    INTERLEAVED = "in_turn"  # The sides run one after the other.
    DUET = "duet"  # The sides run at once on one core, so that both meet the same conditions.


def suits_duet(ref: Measurement, cmp: Measurement) -> bool:
    """Whether an interleaved round allows duets. GPU states would share the card, so never do."""
    stalling = []
    for run in ref, cmp:
        if run.state.device is not None or run.times is None or not has_samples(run):
            return False
        if np.median(run.times) > LONGEST_SAMPLE:
            return False
        stalling.append(float(run.times.mean() / _unpreempted(run.times).mean()))
    return max(stalling) <= (1 + _MOST_CHANGE_IN_STALLS) * min(stalling)


def without_preempted(shared: Measurement, alone: Measurement) -> Measurement | None:
    """A duet's run without its preempted samples, or None if sharing the core distorted it."""
    if shared.times is None or alone.times is None or not has_samples(shared):
        return None
    kept = _unpreempted(shared.times)
    if len(kept) < max(FEWEST_SAMPLES, (1 - _MOST_PREEMPTED) * len(shared.times)):
        return None
    if np.median(kept) > _MOST_SLOWDOWN * np.median(alone.times):
        return None
    summary = _summarise(kept)
    return replace(shared, state=shared.state._replace(cpu=summary), summary=summary, times=kept)


def _unpreempted(times: Floats) -> Floats:
    return times[times <= np.quantile(times, 0.25) + _SHORTEST_TIME_SLICE]


def _summarise(times: Floats) -> Summary:
    least, q1, median, q3, most = np.quantile(times, [0, 0.25, 0.5, 0.75, 1]).tolist()
    mean, stdev = float(times.mean()), float(times.std(ddof=1))
    return Summary(len(times), mean, stdev, stdev / mean, least, most, q1, median, q3, q3 - q1)
