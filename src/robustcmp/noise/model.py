"""How far a centre moves from one process to the next, inferred from a single run.

Times are seconds. A noise is one standard deviation of the centre.
"""

import math
from collections.abc import Sequence
from operator import sub
from typing import NamedTuple

import numpy as np

from robustcmp.model.measurements import Floats
from robustcmp.stats.shape import deciles

LAUNCH_NOISE = 0.06e-6  # of one kernel, whatever its length
NOISE_PER_OVERHEAD = 0.017  # each further launch adds both host overhead and a gap that varies
ONE_LAUNCH_OVERHEAD = 30e-6  # at most; a file's own states may show that its host is faster
UNKNOWN_EXTRA_OVERHEAD = 5e-6  # with no hint, assume two launches
CLOCK_NOISE = 0.0025  # of the time: an unlocked clock settles on other steps
NOISE_PER_WANDER = 0.15  # a level that moves within a run also starts elsewhere in the next

HOST_NOISE = 5.5e-6  # where the host takes part in a GPU time
HOST_NOISE_CAP = 0.25  # of the time
HOST_WANDER = 0.5e-6  # a kernel that wanders more than this does so evenly
NOISE_PER_DRIFT = 3.0  # a run sees only some of the speeds that the host moves between
UNSEEN_DRIFT = 0.75  # of the wander, where there are too few samples to tell
MODE_NOISE = 0.4e-6  # the host moves a transfer's samples between modes, but the modes hardly
MODE_SHIFT = 2e-6  # so a shift of every decile by this much is not the host's
CPU_NOISE = 0.1  # of the time at least, where the host does all the work
SYNCHRONISING_OVERHEAD = 0.75  # of one launch's: below it, the host's wait is inside the time

_BLOCK = 16
_FEWEST_BLOCKS = 4
_DRIFT_ERRORS = 3
_UNEVEN_GAP = 0.33  # of the middle 90%, between two deciles; 0.19 for a normal distribution
_ONES = np.ones(_BLOCK)


class Movement(NamedTuple):
    """How the level of the samples moves within a run."""

    wander: float  # the deviation among means of 16 consecutive samples
    drift: float  # the part of it that independent samples would not give
    is_even: bool  # one steady hump, as a kernel gives


def movement(series: Floats, ordered: Floats) -> Movement:
    tenth = len(ordered) // 10
    # Outliers are no movement.
    clipped = np.minimum(np.maximum(series, ordered.item(tenth)), ordered.item(-1 - tenth))
    clipped -= np.add.reduce(clipped) / len(clipped)
    by_chance = float(clipped.dot(clipped)) / (len(clipped) * _BLOCK)
    blocks = len(series) // _BLOCK
    if blocks < _FEWEST_BLOCKS:
        return movement_from_spread(math.sqrt(by_chance * _BLOCK))
    sums = clipped[: blocks * _BLOCK].reshape(blocks, _BLOCK).dot(_ONES)
    variance = float(sums.dot(sums)) / ((blocks - 1) * _BLOCK**2)
    if variance > by_chance * (1 + _DRIFT_ERRORS * math.sqrt(2 / (blocks - 1))):
        return Movement(math.sqrt(variance), math.sqrt(variance - by_chance), False)
    if variance < (HOST_WANDER / 2) ** 2:  # too narrow for its shape to matter
        return Movement(math.sqrt(variance), 0.0, True)
    levels = deciles(ordered)
    is_even = max(map(sub, levels[1:], levels)) <= _UNEVEN_GAP * (levels[-1] - levels[0])
    return Movement(math.sqrt(variance), 0.0, is_even)


def movement_from_spread(deviation: float) -> Movement:
    """With no order to look at, a wide spread may be the host's, and in part a drift."""
    wander = deviation / math.sqrt(_BLOCK)
    return Movement(wander, UNSEEN_DRIFT * wander, False)


def device_noise(centre: float, wander: float, extra_overhead: float) -> float:
    launches = LAUNCH_NOISE + NOISE_PER_OVERHEAD * extra_overhead
    return math.hypot(launches, CLOCK_NOISE * centre, NOISE_PER_WANDER * wander)


def extra_overhead(overhead: float | None, usual: float | None) -> float:
    """A state's overhead beyond that of one launch, given what is usual in its file."""
    if overhead is None or usual is None:
        return UNKNOWN_EXTRA_OVERHEAD
    return max(0, overhead - min(usual, ONE_LAUNCH_OVERHEAD))


def synchronises(overhead: float | None, usual: float | None) -> bool:
    if overhead is None or usual is None:
        return False
    return overhead < SYNCHRONISING_OVERHEAD * min(usual, ONE_LAUNCH_OVERHEAD)


def host_noise(centre: float, moves: Movement, *, is_certain: bool = False) -> float:
    """The host's part in the noise of a GPU time, given what the clock leaves unexplained."""
    if is_certain:
        share = 1.0
    elif moves.is_even:
        return 0.0
    else:
        odds = min(moves.wander / HOST_WANDER, 10) ** 8  # a soft threshold
        share = odds / (1 + odds)
    return share * min(max(HOST_NOISE, NOISE_PER_DRIFT * moves.drift), HOST_NOISE_CAP * centre)


def noise_beside_shift(difference: float, shifts: Sequence[float]) -> float:
    """The most host noise that two steady, uneven distributions leave room for.

    `shifts` are those of their deciles. What all of them share is not the host's doing.
    """
    shared = min(shift * math.copysign(1, difference) for shift in shifts)
    if shared < MODE_SHIFT:
        return math.inf
    return math.hypot(MODE_NOISE, (abs(difference) - shared) / 3)


def cpu_noise(centre: float, moves: Movement) -> float:
    return max(CPU_NOISE * centre, min(NOISE_PER_DRIFT * moves.drift, HOST_NOISE_CAP * centre))
