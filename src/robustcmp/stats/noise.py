"""How far a centre moves from one process to the next, inferred from a single run.

Times are seconds. A noise is one standard deviation of the centre.
"""

import math

from robustcmp.model import Floats

LAUNCH_NOISE = 0.06e-6  # of one kernel, whatever its length
NOISE_PER_OVERHEAD = 0.017  # each further launch adds both host overhead and a gap that varies
ONE_LAUNCH_OVERHEAD = 30e-6  # at most; a file's own states may show that its host is faster
UNKNOWN_EXTRA_OVERHEAD = 5e-6  # with no hint, assume two launches
CLOCK_NOISE = 0.0025  # of the time: an unlocked clock settles on other steps
NOISE_PER_WANDER = 0.25  # a level that drifts within a run also starts elsewhere in the next

HOST_NOISE = 5.5e-6  # where the host takes part in a GPU time
HOST_NOISE_CAP = 0.3  # of the time
HOST_WANDER = 0.6e-6  # kernels wander less than this; transfers and synchronising calls, more
HOST_STEEPNESS = 8
CPU_NOISE = 0.07  # of the time, where the host does all the work

BLOCK = 16


def wander(series: Floats, ordered: Floats) -> float:
    """The deviation among means of BLOCK consecutive samples, with the outer tenths clipped."""
    tenth = len(ordered) // 10
    clipped = series.clip(ordered[tenth], ordered[-1 - tenth])
    blocks = len(series) // BLOCK
    if blocks < 4:
        return wander_from_spread(float(clipped.std()))
    sums = clipped[: blocks * BLOCK].reshape(blocks, BLOCK).sum(axis=1)
    sums -= sums.sum() / blocks
    return math.sqrt(sums.dot(sums) / (blocks - 1)) / BLOCK


def wander_from_spread(deviation: float) -> float:
    return deviation / math.sqrt(BLOCK)


def device_noise(
    centre: float, wander: float, overhead: float | None, low_overhead: float | None
) -> float:
    if overhead is None or low_overhead is None:
        extra = UNKNOWN_EXTRA_OVERHEAD
    else:
        extra = max(0, overhead - min(low_overhead, ONE_LAUNCH_OVERHEAD))
    launches = LAUNCH_NOISE + NOISE_PER_OVERHEAD * extra
    return math.hypot(launches, CLOCK_NOISE * centre, NOISE_PER_WANDER * wander)


def host_noise(centre: float, wander: float) -> float:
    """The host's part in a GPU time's noise, given the wander that the clock does not explain."""
    odds = min(wander / HOST_WANDER, 10) ** HOST_STEEPNESS
    return odds / (1 + odds) * min(HOST_NOISE, HOST_NOISE_CAP * centre)
