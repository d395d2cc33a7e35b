"""How two distributions differ, other than in their centres."""

import math
from typing import NamedTuple

import numpy as np

from robustcmp.model.measurements import Floats

COARSEST_TICK = 1.05e-6  # some GPUs time in steps of 1.024 µs
STRAY_SHARE = 0.025  # an excess of samples up to this is stray outliers
_STANDARD_ERRORS = 2.4
_FEWEST_SAMPLES = 4


class Samples(NamedTuple):
    ordered: Floats
    centre: float


class Tail(NamedTuple):
    share: float  # of the samples
    offset: float  # of their median, relative to the centre: positive is slow
    other_share: float  # of the other side's samples, about as far out


def deciles(ordered: Floats) -> list[float]:
    """The middle of each tenth of sorted samples."""
    return [ordered.item(rank * len(ordered) // 20) for rank in range(1, 20, 2)]


def mean_without_strays(ordered: Floats) -> float:
    strays = int(STRAY_SHARE * len(ordered))
    return float(ordered.clip(ordered.item(strays), ordered.item(~strays)).mean())


def extra_tail(own: Samples, other: Samples, distance: float) -> Tail | None:
    """Where `own` has clearly more samples than `other` has even `distance` further in.

    Distances are relative to each side's centre.
    """
    fewest = max(_FEWEST_SAMPLES, math.ceil(STRAY_SHARE * len(own.ordered)))
    if 2 * fewest > len(own.ordered):
        return None
    for sign, outer in (1, -fewest), (-1, fewest - 1):
        if sign * (own.ordered.item(outer) / own.centre - 1) > distance:
            sides = ((sign * (ordered / centre - 1))[::sign] for ordered, centre in (own, other))
            if tail := _upper_tail(*sides, distance=distance, fewest=fewest):
                return tail._replace(offset=sign * tail.offset)
    return None


def _upper_tail(own: Floats, other: Floats, *, distance: float, fewest: int) -> Tail | None:
    """A test of two proportions, with each of the own far samples as the threshold."""
    far = own[own.searchsorted(distance, "right") : len(own) - fewest + 1]
    shares = 1 - own.searchsorted(far) / len(own)
    other_shares = 1 - other.searchsorted(far - distance) / len(other)
    pooled = (shares * len(own) + other_shares * len(other)) / (len(own) + len(other))
    errors = np.sqrt(pooled * (1 - pooled) * (1 / len(own) + 1 / len(other)))
    excess = shares - other_shares
    is_clear = excess > np.maximum(STRAY_SHARE, _STANDARD_ERRORS * errors)
    if not is_clear.any():
        return None
    best = int((excess * is_clear).argmax())
    middle = len(own) - 1 - int(shares[best] * len(own) / 2)
    return Tail(shares.item(best), own.item(middle), other_shares.item(best))
