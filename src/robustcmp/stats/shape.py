"""Whether one distribution has a tail or second mode that the other lacks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robustcmp.model import Floats

_TAIL_SHARES = (0.02, 0.1, 0.25)  # several, so that a few far outliers cannot mask a nearer tail
_STRAY_SHARE = 0.025  # an excess of samples up to this is stray outliers
_STANDARD_ERRORS = 2.5
_FEWEST_SAMPLES = 4
_TIMER_STEPS = 1.5


class Samples(NamedTuple):
    ordered: Floats
    centre: float


class Tail(NamedTuple):
    share: float  # of the samples
    offset: float  # of their median, relative to the centre: positive is slow


def extra_tail(own: Samples, other: Samples, distance: float) -> Tail | None:
    """The part of `own` that lies over `distance` beyond the like part of `other`.

    Distances are relative to each side's centre.
    """
    for own_rank, other_rank in _ranks(len(own.ordered), len(other.ordered)):
        for sign, own_index, other_index in (1, ~own_rank, ~other_rank), (-1, own_rank, other_rank):
            edge = other.ordered.item(other_index) / other.centre
            gap = sign * (own.ordered.item(own_index) / own.centre - edge)
            if gap > distance and gap > _TIMER_STEPS * _timer_step(own, other):
                relative = own.ordered / own.centre
                beyond = relative[sign * (relative - edge) > distance]
                return Tail(len(beyond) / len(relative), beyond.item(len(beyond) // 2) - 1)
    return None


def _ranks(own_size: int, other_size: int) -> Iterator[tuple[int, int]]:
    """Ranks from an end: the own one further in, by more than strays or chance would give."""
    sampling = 1 / own_size + 1 / other_size
    for share in _TAIL_SHARES:
        excess = max(_STRAY_SHARE, _STANDARD_ERRORS * math.sqrt(share * (1 - share) * sampling))
        needed = max(_FEWEST_SAMPLES, math.ceil((share + excess) * own_size))
        if 2 * needed <= own_size:
            yield needed - 1, int(share * other_size)


def _timer_step(own: Samples, other: Samples) -> float:
    """The least difference between two samples of one side, if there is a third value to tell."""
    gaps = np.concatenate([np.diff(ordered) / centre for ordered, centre in (own, other)])
    steps = gaps[gaps > 0]
    return float(steps.min()) if len(steps) > 1 else 0.0
