"""What repeated runs say about their noise, and which are outliers. Values are log times."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from robustcmp.stats.estimate import NO_SPREAD, Estimate, Spread, mean, median

# Runs close in time share some noise, so an inference adds at most this many degrees of freedom.
MOST_LENT_DOF = 2.0
# An inferred variance is first moved until the measured scatter has at least this probability.
LEAST_PLAUSIBLE = 0.01
# Runs that happen to agree exactly do not make a time certain.
LEAST_NOISE = 0.001
# A run is an outlier if it lies this many scales of noise from the median, and at least this far.
OUTLIER_SCALES = 5.0
LEAST_OUTLIER = 0.02
# An outlier suggests that the others agree by luck, so it counts as lying this many scales out.
OUTLIER_COUNTS_AS = 4.0
# If more runs than one, and more than this share of them, lie that far out, that is their noise.
MOST_OUTLIER_SHARE = 0.25

_DEVIATION_PER_MAD = 1.4826


class Noise(NamedTuple):
    """The t distribution of one run's log time around the truth."""

    scale: float
    dof: float


class Centred(NamedTuple):
    """A group of values, summed up without its outliers."""

    centre: float
    spread: Spread
    outliers: tuple[int, ...] = ()  # These are indices in the group.


class RobustMean(NamedTuple):
    estimate: Estimate
    noise: Noise  # This is the noise of one value.
    outliers: tuple[int, ...]


def blend(inferred: Noise | None, measured: Spread) -> Noise | None:
    """Update an inferred noise with measured scatter. It is None if there is neither.

    A t distribution is a normal one whose variance is uncertain, so this is close to the conjugate
    update of that variance. It departs from it where the runs contradict the inference.
    """
    squares, dof = measured
    if not dof:
        return inferred
    if inferred is None:
        return Noise(max(math.sqrt(squares / dof), LEAST_NOISE), dof)
    low, high = _plausible_chi_squares(dof)
    prior = min(max(inferred.scale**2, squares / high), squares / low)
    # An inference that the runs show to be too low counts for less, in proportion.
    weight = inferred.dof * min(1.0, inferred.scale**2 / prior) if prior else inferred.dof
    variance = max((weight * prior + squares) / (weight + dof), LEAST_NOISE**2)
    lent = inferred.dof * min(1.0, inferred.scale**2 / variance)
    return Noise(math.sqrt(variance), max(lent, dof + min(lent, MOST_LENT_DOF)))


def _plausible_chi_squares(dof: int) -> tuple[float, float]:
    """Bounds that a chi-square variate falls below or above with less than LEAST_PLAUSIBLE.

    The lower comes from the first term of its series, and the upper is Laurent and Massart's.
    """
    half, surprise = dof / 2, -math.log(LEAST_PLAUSIBLE)
    low = 2 * math.exp((math.lgamma(half + 1) - surprise) / half)
    return low, dof + 2 * math.sqrt(dof * surprise) + 2 * surprise


def robust_scale(groups: Sequence[Sequence[float]], expected: float) -> float:
    """The noise of one value by its distance from its group's median, and at least `expected`."""
    distances: list[float] = []
    for values in groups:
        middle = median(values)
        # The value at the median, or the second of the two beside it, tells nothing new.
        distances += sorted(abs(value - middle) for value in values)[1:]
    # Of two distances the smaller counts, or one outlier in three could not stand out.
    usual = sorted(distances)[(len(distances) - 1) // 2] if distances else 0.0
    return max(expected, _DEVIATION_PER_MAD * usual)


def expected_scale(inferred: float | None, known: Spread) -> float:
    """The noise to hold runs against, before looking at them."""
    if known.dof:
        return max(inferred or 0.0, math.sqrt(known.squares / known.dof))
    return inferred or 0.0


def outlier_indices(values: Sequence[float], scale: float) -> tuple[int, ...]:
    """The indices of the values that lie far from the median, if there are few of them."""
    middle, limit = median(values), max(OUTLIER_SCALES * scale, LEAST_OUTLIER)
    outliers = tuple(index for index, value in enumerate(values) if abs(value - middle) > limit)
    return outliers if len(outliers) <= max(1, MOST_OUTLIER_SHARE * len(values)) else ()


def centre_group(values: Sequence[float], scale: float, disturbed: Sequence[int] = ()) -> Centred:
    """`scale` comes from `robust_scale`. The values at the indices `disturbed` do not count."""
    if len(values) == 1:
        return Centred(values[0], NO_SPREAD)
    indices = [index for index in range(len(values)) if index not in disturbed]
    outliers = [
        indices[one] for one in outlier_indices([values[index] for index in indices], scale)
    ]
    kept = [values[index] for index in indices if index not in outliers]
    centre = mean(kept)
    squares = math.fsum((value - centre) ** 2 for value in kept)
    spread = _with_outliers(Spread(squares, len(kept) - 1), len(outliers), scale)
    return Centred(centre, spread, tuple(sorted([*outliers, *disturbed])))


def _with_outliers(spread: Spread, count: int, scale: float) -> Spread:
    return spread.plus(Spread(count * (OUTLIER_COUNTS_AS * scale) ** 2, count))


def robust_mean(
    values: Sequence[float], inferred: Noise | None, known: Spread = NO_SPREAD
) -> RobustMean | None:
    """The mean of the values that are no outliers, or None if nothing tells of their noise.

    `inferred` and `known` describe one value. For the difference of two runs, that is the scale of
    one run times the root of two, and twice the sum of squares.
    """
    scale = robust_scale([values], expected_scale(inferred and inferred.scale, known))
    centre, spread, outliers = centre_group(values, scale)
    if outliers:
        # The inferred scale helps to find an outlier. But once the others have shown a smaller
        # one, that value must not bring the inferred one back.
        rest = centre_group(
            [one for index, one in enumerate(values) if index not in outliers], math.inf
        )
        shown = blend(inferred, rest.spread.plus(known))
        spread = _with_outliers(
            rest.spread, len(outliers), min(scale, shown.scale if shown else scale)
        )
    noise = blend(inferred, spread.plus(known))
    if noise is None:
        return None
    error = noise.scale / math.sqrt(len(values) - len(outliers))
    return RobustMean(Estimate(centre, error, noise.dof), noise, outliers)


SHORTEST_LEVEL = 2  # One run apart from the rest is an outlier, and no step.
# Runs must lie within this share of the step from their own level, but for one in so many.
MOST_SCATTER = 0.25
RUNS_PER_OUTLIER = 7


def find_step(values: Sequence[float], expected: float) -> int | None:
    """The index of the first value after a step that is far larger than the noise, if there is one.

    `expected` is the least noise of one value.
    """
    indices = range(SHORTEST_LEVEL, len(values) - SHORTEST_LEVEL + 1)
    if not indices:
        return None
    index = min(indices, key=lambda one: sum(_distances(values[:one], values[one:])))
    levels = values[:index], values[index:]
    size = abs(median(levels[1]) - median(levels[0]))
    is_large = size > max(OUTLIER_SCALES * robust_scale(levels, expected), LEAST_OUTLIER)
    outliers = sum(distance > MOST_SCATTER * size for distance in _distances(*levels))
    return index if is_large and outliers <= len(values) // RUNS_PER_OUTLIER else None


def _distances(*levels: Sequence[float]) -> list[float]:
    middles = map(median, levels)
    return [abs(x - middle) for level, middle in zip(levels, middles, strict=True) for x in level]
