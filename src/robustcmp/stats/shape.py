"""How two distributions differ, other than in their centres."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats
from robustcmp.stats.estimate import median

OUTLIER_SHARE = 0.025  # An excess of up to this share of the samples is outliers, and not a tail.
FEWEST_IN_TAIL = 4
STANDARD_ERRORS = 2.4  # Two shares of samples differ clearly if they lie this far apart.

# Any tail is wider than the gaps between these, so it shows at one of them.
_QUANTILES = np.arange(OUTLIER_SHARE / 2, 1 - OUTLIER_SHARE / 4, OUTLIER_SHARE / 2)


class Samples(NamedTuple):
    """One run's sorted samples and their centre."""

    ordered: Floats
    centre: float


class Tail(NamedTuple):
    """Far samples of which one side has clearly more than the other."""

    is_first: bool  # This says whether the first side is the one that has more.
    is_slow: bool
    share: float
    time: float  # This is the median of those samples, as they were measured.
    other_share: float  # This share of the other side's samples lies as far out.


def winsorized_mean(ordered: Floats) -> float:
    outliers = int(OUTLIER_SHARE * len(ordered))
    return float(ordered.clip(ordered.item(outliers), ordered.item(~outliers)).mean())


def tick(runs: Sequence[Floats]) -> float:
    """The distance between the two commonest times if they hold most of the samples, else 0."""
    times, counts = np.unique(np.concatenate(runs), return_counts=True)
    commonest = counts.argsort()[-2:]
    return float(np.ptp(times[commonest])) if 2 * counts[commonest].sum() > counts.sum() else 0.0


def find_tail(first: Sequence[Samples], second: Sequence[Samples], distance: float) -> Tail | None:
    """A slow tail, or else a fast mode, that lies over `distance` beyond the other side's samples.

    Each side is one or more runs. The distance is relative to the time.
    """
    sides = _pooled(first), _pooled(second)
    if max(_width(sides[0].ordered), _width(sides[1].ordered)) <= distance:
        return None
    # A centre moves with the share of samples in each mode, so it cannot line the sides up. The
    # median ratio of matching quantiles can, as a tail on either side leaves it alone.
    one, other = (side.ordered.take(_quantile_ranks(len(side.ordered))) for side in sides)
    ratios = other / one
    ratios.sort()
    root = math.sqrt(ratios.item(len(ratios) // 2))
    middle = math.sqrt(sides[0].centre * sides[1].centre)
    origins = middle / root, middle * root
    if np.maximum.reduce(abs(one * root - other / root)) <= distance * middle:
        return None
    for sign in (1, -1):
        found = []
        for own, runs in enumerate((first, second)):
            pair = (sides[own].ordered, origins[own]), (sides[1 - own].ordered, origins[1 - own])
            if (edge := _edge_of_excess(*pair, sign, distance)) is not None:
                other_share = _share_beyond(pair[1][0], edge * origins[1 - own], sign)
                multiple = edge * origins[own] / sides[own].centre
                if far := _tail_of_most_runs(runs, multiple, sign, other_share):
                    found.append(Tail(not own, sign > 0, *far, other_share))
        if found:
            return max(found, key=lambda tail: tail.share - tail.other_share)
    return None


_Aligned = tuple[Floats, float]  # These are sorted samples and the time that counts as 1.


def _pooled(runs: Sequence[Samples]) -> Samples:
    """The samples of all runs, as if their centres were equal."""
    if len(runs) == 1:
        return runs[0]
    return Samples(np.sort(np.concatenate([ordered / centre for ordered, centre in runs])), 1.0)


def _tail_size(ordered: Floats) -> int:
    return max(FEWEST_IN_TAIL, math.ceil(OUTLIER_SHARE * len(ordered)))


def _width(ordered: Floats) -> float:
    outer = min(_tail_size(ordered), len(ordered) // 2)
    return ordered.item(-outer) / ordered.item(outer - 1) - 1


@lru_cache(maxsize=1024)
def _quantile_ranks(size: int) -> NDArray[np.intp]:
    return (_QUANTILES * size).astype(np.intp)


def _outwards(side: _Aligned, sign: int) -> Floats:
    """How far each sample lies from the origin in one direction, in rising order."""
    ordered, origin = side
    return (sign * (ordered / origin - 1))[::sign]


def _edge_of_excess(own: _Aligned, other: _Aligned, sign: int, distance: float) -> float | None:
    """The multiple of the origin beyond which `own` most clearly has more samples, if it has.

    This is a test of two proportions, with each far sample as the threshold. The other side's
    threshold lies `distance` further in, so that a tail that only moved a little is no excess.
    """
    size, other_size, fewest = len(own[0]), len(other[0]), _tail_size(own[0])
    if 2 * fewest > size:
        return None
    if sign * (own[0].item(-fewest if sign > 0 else fewest - 1) / own[1] - 1) <= distance:
        return None
    outwards = _outwards(own, sign)
    far = outwards[outwards.searchsorted(distance, "right") : size - fewest + 1]
    counts = size - outwards.searchsorted(far)
    other_counts = other_size - _outwards(other, sign).searchsorted(far - distance)
    excess = counts / size - other_counts / other_size
    pooled = (counts + other_counts) / (size + other_size)
    errors = np.sqrt(pooled * (1 - pooled) * (1 / size + 1 / other_size))
    is_clear = excess > np.maximum(OUTLIER_SHARE, STANDARD_ERRORS * errors)
    return 1 + sign * far.item((excess * is_clear).argmax()) if is_clear.any() else None


def _beyond(ordered: Floats, time: float, sign: int) -> Floats:
    edge = time * (1 - sign * 1e-12)  # Rounding must not exclude the sample at the edge.
    below = int(ordered.searchsorted(edge))
    return ordered[below:] if sign > 0 else ordered[:below]


def _share_beyond(ordered: Floats, time: float, sign: int) -> float:
    return len(_beyond(ordered, time, sign)) / len(ordered)


def _tail_of_most_runs(
    runs: Sequence[Samples], multiple: float, sign: int, other_share: float
) -> tuple[float, float] | None:
    """The share and the median of the samples beyond a multiple of their run's centre.

    One disturbed run must not give its whole side a tail, so it is None unless most runs have it.
    """
    tails = [_beyond(times, multiple * centre, sign) for times, centre in runs]
    sizes = [len(run.ordered) for run in runs]
    shares = [len(tail) / size for tail, size in zip(tails, sizes, strict=True)]
    if median(shares) - other_share <= OUTLIER_SHARE:
        return None
    far = np.sort(np.concatenate(tails))
    return len(far) / sum(sizes), far.item(len(far) // 2)
