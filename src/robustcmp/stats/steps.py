"""One step in a short series of runs that should all be alike."""

from collections.abc import Sequence

from robustcmp.stats.estimate import median
from robustcmp.stats.repeats import LEAST_ODD, ODD_SCALES, robust_scale

SHORTEST_LEVEL = 2  # One run apart from the rest is odd, and no step.
# Runs must lie within this share of the step from their own level, but for one in so many.
MOST_SCATTER = 0.25
RUNS_PER_STRAY = 7


def find_step(values: Sequence[float], expected: float) -> int | None:
    """The place of the first value after a step that is far larger than the noise, if there is one.

    `expected` is the least noise of one value.
    """
    places = range(SHORTEST_LEVEL, len(values) - SHORTEST_LEVEL + 1)
    if not places:
        return None
    place = min(places, key=lambda one: sum(_distances(values[:one], values[one:])))
    levels = values[:place], values[place:]
    size = abs(median(levels[1]) - median(levels[0]))
    is_large = size > max(ODD_SCALES * robust_scale(levels, expected), LEAST_ODD)
    strays = sum(distance > MOST_SCATTER * size for distance in _distances(*levels))
    return place if is_large and strays <= len(values) // RUNS_PER_STRAY else None


def _distances(*levels: Sequence[float]) -> list[float]:
    middles = map(median, levels)
    return [abs(x - middle) for level, middle in zip(levels, middles, strict=True) for x in level]
