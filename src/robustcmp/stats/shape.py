"""Whether one distribution has a tail or second mode that the other lacks."""

import math
from typing import NamedTuple

import numpy as np

from robustcmp.model import Floats

_TAIL_SHARES = (0.02, 0.1, 0.25)  # several, so that a few far outliers cannot mask a nearer tail
_STRAY_SHARE = 0.025  # an excess of samples up to this is stray outliers
_STANDARD_ERRORS = 2.5
_FEWEST_SAMPLES = 4


class Tail(NamedTuple):
    share: float  # of the samples
    offset: float  # of their median from the centre: positive is slow


def extra_tail(own: Floats, other: Floats, distance: float) -> Tail | None:
    """The part of `own` that lies over `distance` beyond the like part of `other`.

    Both are sorted, and taken relative to their centres.
    """
    return _slow_tail(own, other, distance, 1) or _slow_tail(own[::-1], other[::-1], distance, -1)


def _slow_tail(own: Floats, other: Floats, distance: float, sign: int) -> Tail | None:
    sampling = 1 / len(own) + 1 / len(other)
    for share in _TAIL_SHARES:
        excess = max(_STRAY_SHARE, _STANDARD_ERRORS * math.sqrt(share * (1 - share) * sampling))
        needed = max(_FEWEST_SAMPLES, math.ceil((share + excess) * len(own)))
        if 2 * needed > len(own):
            continue
        edge = other.item(-1 - int(share * len(other)))
        gap = sign * (own.item(-needed) - edge)
        if gap > distance and gap > 1.5 * _timer_step(own, other):
            beyond = own[sign * (own - edge) > distance]
            return Tail(len(beyond) / len(own), float(np.median(beyond)))
    return None


def _timer_step(own: Floats, other: Floats) -> float:
    """The least difference between two samples of one side, if there is a third value to tell."""
    gaps = np.concatenate([np.diff(np.unique(side)) for side in (own, other)])
    return float(gaps.min()) if len(gaps) > 1 else 0.0
