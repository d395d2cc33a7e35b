"""The measurements beside a pair's time. Memory is judged; the others are only kept."""

import math
from collections.abc import Sequence

import numpy as np

from robustcmp.model.measurements import BYTES, Measurement, MetricValues
from robustcmp.model.rows import Metric
from robustcmp.support.frozen import FrozenDict

_NONE: FrozenDict[str, Metric] = FrozenDict()


def pool_metrics(runs: Sequence[Measurement]) -> dict[str, MetricValues]:
    """Each metric with its values from all runs. A state that threw may have stopped halfway."""
    pooled: dict[str, MetricValues] = {}
    for run in runs:
        for metric in run.state.metrics if run.state.skip_reason is None else ():
            earlier = pooled.get(metric.name)
            values = earlier.values + metric.values if earlier else metric.values
            pooled[metric.name] = metric._replace(values=values)
    return pooled


def compare_metrics(
    ref: Sequence[Measurement], cmp: Sequence[Measurement], margin: float
) -> FrozenDict[str, Metric]:
    before, after = pool_metrics(ref), pool_metrics(cmp)
    if not before and not after:
        return _NONE
    return FrozenDict(
        {name: _compare(before.get(name), after.get(name), margin) for name in after | before}
    )


def _compare(ref: MetricValues | None, cmp: MetricValues | None, margin: float) -> Metric:
    if ref is None or cmp is None:
        only = ref or cmp
        assert only is not None
        return Metric(only.unit, ref.value if ref else None, cmp.value if cmp else None, None)
    unit = cmp.unit or ref.unit
    is_memory = unit == BYTES and ref.unit in (BYTES, "")
    status = _memory_status(ref, cmp, margin) if is_memory else None
    return Metric(unit, ref.value, cmp.value, _change(ref.value, cmp.value), status)


def _change(ref: float, cmp: float) -> float | None:
    """None where the reference is zero, since no share of nothing describes a growth."""
    if ref == cmp:
        return 0.0
    change = (cmp - ref) / abs(ref) if ref else math.inf
    return change if math.isfinite(change) else None


def _memory_status(ref: MetricValues, cmp: MetricValues, margin: float) -> str:
    """Memory is mostly exact. Where it varies, the middle halves of the values must lie apart."""
    status, smaller, larger = ("more", ref, cmp) if cmp.value > ref.value else ("less", cmp, ref)
    if larger.value - smaller.value <= margin * abs(smaller.value):
        return "same"
    is_apart = _quartile(smaller.values, 0.75) < _quartile(larger.values, 0.25)
    return status if is_apart else "undecided"


def _quartile(values: Sequence[float], share: float) -> float:
    """Rounded outwards, so that of a few values the extreme one counts."""
    if len(values) == 1:
        return values[0]
    return float(np.quantile(values, share, method="higher" if share > 0.5 else "lower"))
