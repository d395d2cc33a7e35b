"""The memory that grew or shrank, among the metrics of a report's rows."""

from collections.abc import Iterable
from typing import NamedTuple

from robustcmp.model.rows import Metric, Row


class MemoryChange(NamedTuple):
    row: Row
    name: str
    metric: Metric


def memory_changes(rows: Iterable[Row], *statuses: str) -> list[MemoryChange]:
    return [
        MemoryChange(row, name, metric)
        for row in rows
        for name, metric in row.metrics.items()
        if metric.status in statuses
    ]


def grown(rows: Iterable[Row]) -> list[MemoryChange]:
    """Without the growth that a policy accepts."""
    return [change for change in memory_changes(rows, "more") if not change.metric.accepted]


def shrunk(rows: Iterable[Row]) -> list[MemoryChange]:
    return memory_changes(rows, "less")


def is_judged(row: Row) -> bool:
    """Whether a row's memory was judged, as it can be where no time was measured."""
    return any(metric.status for metric in row.metrics.values())
