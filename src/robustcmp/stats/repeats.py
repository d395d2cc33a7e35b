"""What repeated runs say about their noise, and which of them are odd. Values are log times."""

import math
from collections.abc import Sequence
from statistics import median, median_low
from typing import NamedTuple

from robustcmp.stats.estimate import NO_SPREAD, Estimate, Spread, mean

# An inferred variance weighs as much as this many measured degrees of freedom.
INFERENCE_WEIGHT = 2.5
# An inferred variance is lowered until runs would agree as well as they do with this probability.
LEAST_PLAUSIBLE = 0.01
# Runs that happen to agree exactly do not make a time certain.
LEAST_NOISE = 0.001
# A run is odd if it lies this many scales of noise from the median, and at least this far.
ODD_SCALES = 5.0
LEAST_ODD = 0.02
# An odd run hints that the others agree by luck, so it counts as lying this many scales out.
ODD_COUNTS_AS = 2.0

_DEVIATION_PER_MAD = 1.4826


class Noise(NamedTuple):
    """The t distribution of one run's log time around the truth."""

    scale: float
    freedom: float


class Centred(NamedTuple):
    """A group of values, summed up without its odd ones."""

    centre: float
    spread: Spread
    odd: tuple[int, ...] = ()  # These are places in the group.


class RobustMean(NamedTuple):
    estimate: Estimate
    noise: Noise  # This is the noise of one value.
    odd: tuple[int, ...]


def blend(inferred: Noise | None, measured: Spread) -> Noise | None:
    """Update an inferred noise with measured scatter. It is None if there is neither.

    A t distribution is a normal one whose variance is uncertain, so this is close to the conjugate
    update of that variance. It departs from it where the runs contradict the inference.
    """
    squares, freedom = measured
    if not freedom:
        return inferred
    observed = max(squares / freedom, LEAST_NOISE**2)
    if inferred is None:
        return Noise(math.sqrt(observed), freedom)
    prior = min(inferred.scale**2, squares / _least_chi_square(freedom))
    variance = max(observed, (INFERENCE_WEIGHT * prior + squares) / (INFERENCE_WEIGHT + freedom))
    # An inference that the runs show to be too low lends them none of its degrees of freedom.
    trust = min(1.0, inferred.scale**2 / variance)
    return Noise(math.sqrt(variance), freedom + trust * inferred.freedom)


def _least_chi_square(freedom: int) -> float:
    """A lower bound on the LEAST_PLAUSIBLE quantile, from the first term of the series."""
    half = freedom / 2
    return 2 * math.exp((math.log(LEAST_PLAUSIBLE) + math.lgamma(half + 1)) / half)


def robust_scale(groups: Sequence[Sequence[float]], expected: float) -> float:
    """The noise of one value by its distance from its group's median, and at least `expected`."""
    distances: list[float] = []
    for values in groups:
        middle = median(values)
        # The value at the median, or the second of the two beside it, tells nothing new.
        distances += sorted(abs(value - middle) for value in values)[1:]
    return max(expected, _DEVIATION_PER_MAD * median_low(distances or [0.0]))


def expected_scale(inferred: float | None, known: Spread) -> float:
    """The noise to hold runs against, before looking at them."""
    if known.freedom:
        return max(inferred or 0.0, math.sqrt(known.squares / known.freedom))
    return inferred or 0.0


def odd_places(values: Sequence[float], scale: float) -> tuple[int, ...]:
    """The places of the values that lie far from the median, if they are a minority."""
    middle, limit = median(values), max(ODD_SCALES * scale, LEAST_ODD)
    odd = tuple(place for place, value in enumerate(values) if abs(value - middle) > limit)
    return odd if 2 * len(odd) < len(values) else ()


def centre_group(values: Sequence[float], scale: float, disturbed: Sequence[int] = ()) -> Centred:
    """`scale` comes from `robust_scale`. The values at the places `disturbed` do not count."""
    if len(values) == 1:
        return Centred(values[0], NO_SPREAD)
    places = [place for place in range(len(values)) if place not in disturbed]
    odd = [places[one] for one in odd_places([values[place] for place in places], scale)]
    kept = [values[place] for place in places if place not in odd]
    centre = mean(kept)
    squares = math.fsum((value - centre) ** 2 for value in kept)
    spread = Spread(squares + sum((ODD_COUNTS_AS * scale) ** 2 for _ in odd), len(places) - 1)
    return Centred(centre, spread, tuple(sorted([*odd, *disturbed])))


def robust_mean(
    values: Sequence[float], inferred: Noise | None, known: Spread = NO_SPREAD
) -> RobustMean | None:
    """The mean of the values that are not odd, or None if nothing tells of their noise.

    `inferred` and `known` describe one value. For the difference of two runs, that is the scale of
    one run times the root of two, and twice the sum of squares.
    """
    scale = robust_scale([values], expected_scale(inferred and inferred.scale, known))
    centre, spread, odd = centre_group(values, scale)
    noise = blend(inferred, spread.plus(known))
    if noise is None:
        return None
    error = noise.scale / math.sqrt(len(values) - len(odd))
    return RobustMean(Estimate(centre, error, noise.freedom), noise, odd)
