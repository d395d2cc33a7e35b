"""The table of memory: a line for each count of bytes that a row has."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from robustcmp.compare.displays.cells import metric_change
from robustcmp.model.measurements import BYTES
from robustcmp.model.rows import Metric, Row, Status
from robustcmp.output.page import Badge
from robustcmp.output.page.data import short
from robustcmp.support.escaping import plain
from robustcmp.support.units import amount

BADGES = {
    "more_bytes": Badge("MORE", Status.SLOW, "more memory"),
    "undecided_bytes": Badge("AMBG", Status.AMBG, "undecided"),
    "accepted_bytes": Badge("MORE", Status.UNKNOWN, "but accepted", "▲"),
    "less_bytes": Badge("LESS", Status.FAST, "less memory"),
    "unpaired_bytes": Badge("????", Status.UNKNOWN, "one side only"),
    "same_bytes": Badge("SAME", Status.SAME, "the same"),
}
USUAL_KINDS = "more_bytes", "undecided_bytes", "less_bytes", "same_bytes"
_RANKS = {kind: rank for rank, kind in enumerate(BADGES)}


class ByteCount(NamedTuple):
    row: int  # This is its row's index in the table of times.
    name: str
    metric: Metric

    @property
    def kind(self) -> str:
        status = "accepted" if self.metric.accepted else self.metric.status or "unpaired"
        return f"{status}_bytes"


def measurements_of(rows: Sequence[Row], name_ranks: Sequence[int]) -> list[ByteCount]:
    """The most urgent first, and equal changes in the order of their rows' names."""

    def urgency(one: ByteCount) -> tuple[int, float, int]:
        size = math.inf if one.metric.change is None else abs(one.metric.change)
        return _RANKS[one.kind], -size, name_ranks[one.row]

    measurements = (
        ByteCount(index, name, metric)
        for index, row in enumerate(rows)
        for name, metric in row.metrics.items()
        if metric.unit == BYTES
    )
    return sorted(measurements, key=urgency)


def memory_records(measurements: Sequence[ByteCount]) -> list[dict[str, Any]]:
    return [
        {
            "key": number,
            "row": one.row,
            "status": one.kind,
            "metric": plain(one.name),
            "refText": amount(one.metric.ref, BYTES),
            "cmpText": amount(one.metric.cmp, BYTES),
            "changeText": metric_change(one.metric),
            "ref": short(one.metric.ref),
            "cmp": short(one.metric.cmp),
            "change": short(one.metric.change),
        }
        for number, one in enumerate(measurements)
    ]
