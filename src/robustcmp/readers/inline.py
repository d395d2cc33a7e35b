"""States whose samples lie in the result itself, as they do for every tool but NVBench."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcmp.model.measurements import (
    BYTES,
    AxisValue,
    Floats,
    Loaded,
    MetricValues,
    State,
    Summary,
    Timed,
    is_time,
)
from robustcmp.readers.names import holds_memory
from robustcmp.readers.values import as_amount, as_text

_RATES = {"bytes_per_second": "bytes/s", "items_per_second": "items/s"}


@dataclass(frozen=True, slots=True, eq=False)
class InlineSamples:
    """Samples that came with their summary, and so need no check against it."""

    values: Floats
    is_empty: bool = False

    @property
    def size(self) -> int:
        return len(self.values)

    def load(self, expected: Summary) -> Loaded:
        return Loaded(None, self.values)


def summarise(times: Sequence[float] | Floats) -> Timed:
    """Samples with the statistics that a tool would have recorded for them."""
    if not (size := len(times)):
        return Timed(Summary(0))
    values = np.asarray(times, dtype=np.float64)
    # A table may hold many short series, on which numpy's own quantile and std take far longer.
    ordered = np.sort(values)
    least, greatest = ordered.item(0), ordered.item(-1)
    if not (0 <= least <= greatest and is_time(greatest)):
        return Timed(Summary(size, math.nan))
    mean = float(np.add.reduce(values)) / size
    deviations = values - mean
    stdev = math.sqrt(deviations.dot(deviations) / (size - 1)) if size > 1 else None
    relative = None if stdev is None else stdev / mean
    q1, median, q3 = (_quantile(ordered, share) for share in (0.25, 0.5, 0.75))
    summary = Summary(size, mean, stdev, relative, least, greatest, q1, median, q3, q3 - q1)
    return Timed(summary, InlineSamples(values))


def _quantile(ordered: Floats, share: float) -> float:
    rank = share * (len(ordered) - 1)
    below, above = ordered.item(math.floor(rank)), ordered.item(math.ceil(rank))
    return below + (above - below) * (rank % 1)


def averaged_state(
    benchmark: str, axes: tuple[AxisValue, ...], timed: Timed | None, *flags: str
) -> State:
    """A state on the host. Its name lists its axes, as NVBench's does, and then any flags."""
    name = " ".join([*(f"{axis.name}={axis.label}" for axis in axes), *flags])
    summary, samples = timed or (None, None)
    return State(benchmark, name, None, axes, cpu=summary, times=samples, is_averaged=True)


def counters(
    entries: Sequence[Mapping[str, Any]], others: Collection[str] = ()
) -> tuple[MetricValues, ...]:
    """The numbers that a benchmark added to each of its entries, which state no unit."""
    found: dict[str, list[float]] = {}
    for entry in entries:
        for name, raw in entry.items():
            if name not in others and (value := as_amount(raw)) is not None:
                found.setdefault(as_text(name), []).append(value)
    return tuple(
        MetricValues(name, BYTES if holds_memory(name) else _RATES.get(name, ""), tuple(values))
        for name, values in sorted(found.items())
    )
