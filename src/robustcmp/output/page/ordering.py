"""The order in which people expect names and axis values: I8 before I16, and 2^9 before 2^10."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from robustcmp.model.measurements import Scalar


@lru_cache(maxsize=4096)
def natural_order(name: str) -> tuple[tuple[int, str], ...]:
    # Digits are compared by their count and then as text, which works for any length.
    parts = re.split(r"0*([0-9]+)", name.casefold())
    return tuple((len(part) if place % 2 else 0, part) for place, part in enumerate(parts))


def value_order(value: Scalar) -> tuple[float, tuple[tuple[int, str], ...]]:
    """Numbers by size, also those that a type axis holds as text, and then all other values."""
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = math.inf
    return math.inf if math.isnan(number) else number, natural_order(str(value))


def ranks_of(keys: Sequence[Any]) -> list[int]:
    """The place that each key would have if they were sorted."""
    ranks = [0] * len(keys)
    for rank, index in enumerate(sorted(range(len(keys)), key=keys.__getitem__)):
        ranks[index] = rank
    return ranks
