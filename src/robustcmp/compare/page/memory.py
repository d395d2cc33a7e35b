"""The table of memory: a line for each count of bytes that a row has."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from robustcmp.compare.displays.cells import metric_change
from robustcmp.model.measurements import BYTES
from robustcmp.model.rows import Metric, Row, Status
from robustcmp.output.page import Badge
from robustcmp.output.page.data import short
from robustcmp.support.escaping import plain
from robustcmp.support.units import amount

KINDS = {
    "more": Badge("MORE", Status.SLOW, "more memory"),
    "undecided": Badge("AMBG", Status.AMBG, "undecided"),
    "accepted": Badge("MORE", Status.AMBG, "accepted", "▲"),
    "less": Badge("LESS", Status.FAST, "less memory"),
    "unpaired": Badge("????", Status.UNKNOWN, "one side only"),
    "same": Badge("SAME", Status.SAME, "the same"),
}
_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}


class Measurement(NamedTuple):
    place: int  # of its row in the table of times
    name: str
    metric: Metric

    @property
    def kind(self) -> str:
        return "accepted" if self.metric.accepted else self.metric.status or "unpaired"


def measurements_of(rows: Sequence[Row], name_ranks: Sequence[int]) -> list[Measurement]:
    """The most urgent first, and equal changes in the order of their rows' names."""

    def urgency(one: Measurement) -> tuple[int, float, int]:
        size = math.inf if one.metric.change is None else abs(one.metric.change)
        return _RANKS[one.kind], -size, name_ranks[one.place]

    measurements = (
        Measurement(place, name, metric)
        for place, row in enumerate(rows)
        for name, metric in row.metrics.items()
        if metric.unit == BYTES
    )
    return sorted(measurements, key=urgency)


def kinds_for(counts: Mapping[str, int]) -> dict[str, Badge]:
    """Accepted growth gets a card only where a policy gave some."""
    return {key: kind for key, kind in KINDS.items() if key != "accepted" or counts.get(key)}


def memory_records(measurements: Sequence[Measurement]) -> list[dict[str, Any]]:
    return [
        {
            "key": number,
            "row": one.place,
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
