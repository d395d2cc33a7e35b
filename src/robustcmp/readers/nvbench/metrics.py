"""The summaries that a benchmark adds to NVBench's own, as metrics."""

from collections.abc import Iterable, Mapping
from typing import Any

from robustcmp.model.measurements import BYTES, DECLARED, MetricValues
from robustcmp.readers.names import holds_memory
from robustcmp.readers.values import as_amount, as_text

# NVBench's own measurements, which the rest of a state holds.
OWN_TAGS = (
    "nv/cold/",
    "nv/batch/",
    "nv/cpu_only/",
    "nv/json/",
    "nv/cupti/sample_size",
    "nv/cupti/walltime",
)
# These are the work that a benchmark declares, not memory that it holds.
_TRAFFIC_TAGS = ("nv/gmem/", "nv/element_count/")
_UNITS = {
    "bytes": BYTES,
    "duration": "seconds",
    "percentage": "ratio",
    "byte_rate": "bytes/s",
    "item_rate": "items/s",
    "frequency": "Hz",
}


def read_metrics(summaries: Iterable[Mapping[str, Any]]) -> tuple[MetricValues, ...]:
    """Each that holds a number, under its column's name or, if that is taken, its tag."""
    metrics: dict[str, MetricValues] = {}
    for summary in summaries:
        values = [
            item.get("value") for item in summary.get("data") or () if item.get("name") == "value"
        ]
        if not values or (value := as_amount(values[0])) is None:
            continue
        tag, name = as_text(summary["tag"]), as_text(summary.get("name") or "None")
        if name == "None" or name in metrics:  # NVBench names a buffer size without a column so.
            name = tag
        metrics.setdefault(
            name, MetricValues(name, _unit(tag, name, summary.get("hint")), (value,))
        )
    return tuple(metrics.values())


def _unit(tag: str, name: str, hint: Any) -> str:
    if tag.startswith(_TRAFFIC_TAGS):
        return DECLARED
    if hint:
        return _UNITS.get(hint, "")
    return BYTES if holds_memory(name) else ""
