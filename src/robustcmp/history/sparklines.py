"""A series as a row of block characters."""

import math
from collections.abc import Collection
from statistics import median

import numpy as np

from robustcmp.history.timeline import Change, Series

_BLOCKS = "▁▂▃▄▅▆▇█"
_DISTURBED = "×"


def sparkline(series: Series, change: Change, disturbed: Collection[int], width: int) -> str:
    """The series around a change. Where that is too long, a character is a median of points."""
    is_disturbed = np.isin(np.arange(len(series.values)), list(disturbed)) & (not series.metric)
    points = np.flatnonzero(~np.isnan(series.values))
    first, last = np.searchsorted(points, [change.from_point, change.to_point]).tolist()
    size = max(width, (last - first + 1) * 5 // 4)
    start = max(min((first + last + 1 - size) // 2, len(points) - size), 0)
    points = points[start : start + size]
    heights = []
    for group in np.array_split(points, min(width, len(points))):
        values = series.values[group[~is_disturbed[group]]].tolist()
        heights.append(median(values) if values else math.nan)
    known = [height for height in heights if not math.isnan(height)]
    low, high = min(known, default=0), max(known, default=0)
    scale = (len(_BLOCKS) - 1) / (high - low) if high > low else 0
    return "".join(
        _DISTURBED if math.isnan(height) else _BLOCKS[round((height - low) * scale)]
        for height in heights
    )
