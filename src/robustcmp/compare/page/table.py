"""The rows as the table and the grids show them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from robustcmp.compare.displays.captions import joined, only_gpu
from robustcmp.compare.report import Report
from robustcmp.findings import finding
from robustcmp.findings.rows import urgency
from robustcmp.findings.undecided import has_new_shape
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.rows import Row, Status
from robustcmp.output.page import Badge, Mark
from robustcmp.output.page.data import link_keys, natural_order, ranks_of, short, value_order
from robustcmp.support import units
from robustcmp.support.escaping import plain

KINDS = {
    status.name: Badge(status.value, status, meaning)
    for status, meaning in (
        (Status.SLOW, "slower"),
        (Status.FAST, "faster"),
        (Status.AMBG, "undecided"),
        (Status.UNKNOWN, "not timed"),
        (Status.SAME, "the same"),
    )
}
MARKS = {
    "broken": Mark(Status.SLOW, "It has a time on the reference side, and now throws."),
    "confirmed": Mark(Status.SAME, "Confirmed: it stands after correcting for the number of rows."),
    "unconfirmed": Mark(Status.AMBG, "Unconfirmed: among this many rows, it could be chance."),
    "accepted": Mark(Status.SAME, "A policy accepts this slowdown, so it trips no gate."),
    "shape changed": Mark(Status.UNKNOWN, "The distribution changed, apart from its centre."),
    "odd run": Mark(Status.UNKNOWN, "A run lies far from the others of its side."),
    "more memory": Mark(Status.SLOW, "Its memory grew by more than the margin."),
}
_LEAST_RATIO = 1e-15


class Axes:
    """The values of each axis in their natural order, which sorting and the grids follow."""

    def __init__(self, rows: Sequence[Row]) -> None:
        values: dict[str, dict[str, Any]] = {}
        for row in rows:
            for name, label in row.axis_labels.items():
                values.setdefault(name, {}).setdefault(label, row.axes.get(name, label))
        self._places = {name: place for place, name in enumerate(values)}
        self._ranks = {name: _ranks(labels) for name, labels in values.items()}

    @property
    def varying(self) -> list[str]:
        names = (plain(name) for name, ranks in self._ranks.items() if len(ranks) > 1)
        return sorted(names, key=natural_order)

    def coordinates(self, row: Row) -> tuple[tuple[int, int], ...]:
        """For each of the row's axes, its place among the axes and the rank of its value."""
        labels = row.axis_labels.items()
        return tuple((self._places[name], self._ranks[name][label]) for name, label in labels)

    def for_script(self) -> list[dict[str, Any]]:
        return [
            {"name": plain(name), "labels": list(map(plain, ranks))}
            for name, ranks in self._ranks.items()
        ]


def _ranks(values: dict[str, Any]) -> dict[str, int]:
    """`values` has the value behind each label."""
    labels = sorted(values, key=lambda label: value_order(values[label]))
    return {label: rank for rank, label in enumerate(labels)}


def most_urgent_first(report: Report) -> list[Row]:
    """Rows that broke lead, as they do in the answer."""
    broken = set(map(id, report.tally.members(finding.Kind.BROKEN)))
    return sorted(report.rows, key=lambda row: (id(row) not in broken, urgency(row)))


def row_records(report: Report, rows: Sequence[Row], axes: Axes) -> list[dict[str, Any]]:
    tally, gpu = report.tally, only_gpu(rows)
    broken, unconfirmed = (
        set(map(id, tally.members(finding.Kind.BROKEN))),
        set(
            map(id, tally.members(finding.Kind.UNCONFIRMED_SLOWER, finding.Kind.UNCONFIRMED_FASTER))
        ),
    )
    has_labels = len({row.label for row in rows}) > 1
    tidy = cache(plain)  # Most texts repeat from row to row.
    grids: dict[object, int] = {}
    keys = link_keys(
        (row.file, row.benchmark, row.state, row.occurrence, row.ref_device, row.label)
        for row in rows
    )

    def record(row: Row, key: str) -> dict[str, Any]:
        devices = tidy(devices_of(row))
        place = [row.label if has_labels else None, None if devices == gpu else devices]
        unseen = [row.benchmark, row.file, devices, row.reason, row.remedy, row.policy_reason]
        return {
            "key": key,
            "status": row.status.name,
            "benchmark": tidy(report.names.whole((row.file, row.benchmark))),
            "axes": axes_caption(row),
            "place": tidy(joined(place)),
            "grid": grids.setdefault((row.file, row.benchmark, devices, row.label), len(grids)),
            "coordinates": axes.coordinates(row),
            "occurrence": row.occurrence,
            "marks": _marks(
                row, is_broken=id(row) in broken, is_unconfirmed=id(row) in unconfirmed
            ),
            "message": tidy(row.message),
            "detailWords": tidy(joined([*unseen, row.shape])),
            "refText": units.duration(row.ref_time),
            "cmpText": units.duration(row.cmp_time),
            "changeText": _change_text(row),
            "ref": short(row.ref_time),
            "cmp": short(row.cmp_time),
            "change": _log_ratio(row.change),
            "low": _log_ratio(row.change_low),
            "high": _log_ratio(row.change_high),
            "margin": _log_ratio(row.margin),
        }

    records = list(map(record, rows, keys))
    orders = [
        (natural_order(one["benchmark"]), one["place"], one["coordinates"], one["occurrence"])
        for one in records
    ]
    return [one | {"name": rank} for one, rank in zip(records, ranks_of(orders), strict=True)]


def _marks(row: Row, *, is_broken: bool, is_unconfirmed: bool) -> tuple[str, ...]:
    applies = {
        "broken": is_broken,
        "unconfirmed": is_unconfirmed,
        "confirmed": row.confirmed,
        "accepted": row.accepted,
        "shape changed": row.shape or has_new_shape(row),
        "odd run": row.ref.odd_runs or row.cmp.odd_runs,
        "more memory": any(metric.status == "more" for metric in row.metrics.values()),
    }
    return tuple(mark for mark in MARKS if applies[mark])


def _change_text(row: Row) -> str:
    if row.change is None:
        return ""
    return units.change_with_interval(row.change, row.change_low, row.change_high)


def _log_ratio(change: float | None) -> float | None:
    return None if change is None else short(math.log(max(1 + change, _LEAST_RATIO)))
