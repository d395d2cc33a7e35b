"""The rows as the page's tables and grids show them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from robustcmp.compare.displays.captions import joined, only_gpu
from robustcmp.compare.displays.cells import metric_cells
from robustcmp.compare.report import Report
from robustcmp.findings.finding import Kind, Tally
from robustcmp.findings.rows import memory_changes, urgency
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Status, change_text, time_text
from robustcmp.output.page import Badge, Mark
from robustcmp.output.page.data import link_keys, natural_order, ranks_of, short, value_order
from robustcmp.support.escaping import plain

# Each row is of one of these kinds, which are listed most urgent first. They have the words of the
# headline, so that the two count alike.
BADGES = {
    kind: Badge(label, kind.tone, meaning, symbol)
    for kind, label, meaning, symbol in (
        (Kind.BROKEN, "BROKEN", "now throwing", "✕"),
        (Kind.SLOWER, "SLOW", "slower", None),
        (Kind.UNTIMED, "????", "no longer timed", None),
        (Kind.FASTER, "FAST", "faster", None),
        (Kind.ACCEPTED, "SLOW", "but accepted", "▲"),
        (Kind.ACCEPTED_LOSS, "????", "untimed, as allowed", None),
        (Kind.UNCONFIRMED_SLOWER, "SLOW", "but unconfirmed", "▲"),
        (Kind.UNCONFIRMED_FASTER, "FAST", "but unconfirmed", "▼"),
        (Kind.AMBIGUOUS, "AMBG", "undecided", None),
        (Kind.ACCEPTED_UNCONFIRMED, "AMBG", "but accepted", "◆"),
        (Kind.MEMORY_ONLY, "????", "memory alone", None),
        (Kind.NEVER_TIMED, "????", "not timed", None),
        (Kind.SAME, "SAME", "the same", None),
    )
}
USUAL_KINDS = Kind.SLOWER, Kind.FASTER, Kind.AMBIGUOUS, Kind.SAME  # These always have a card.
MEMORY_BADGES = {
    "more_bytes": Badge("MORE", Status.SLOW, "more memory"),
    "undecided_bytes": Badge("AMBG", Status.AMBG, "undecided"),
    "accepted_bytes": Badge("MORE", Status.UNKNOWN, "but accepted", "▲"),
    "less_bytes": Badge("LESS", Status.FAST, "less memory"),
    "unpaired_bytes": Badge("????", Status.UNKNOWN, "one side only"),
    "same_bytes": Badge("SAME", Status.SAME, "the same"),
}
USUAL_MEMORY_KINDS = "more_bytes", "undecided_bytes", "less_bytes", "same_bytes"
MARKS = {
    "confirmed": Mark(Status.SAME, "Confirmed: it stands after correcting for the number of rows."),
    "unconfirmed": Mark(Status.AMBG, "Unconfirmed: among this many rows, it could be chance."),
    "accepted": Mark(Status.SAME, "It is accepted, so it trips no gate."),
    "another look": Mark(Status.UNKNOWN, "It moved by more than chance explains."),
    "changed in shape": Mark(Status.UNKNOWN, "A tail or a mode moved its mean beyond chance."),
    "tail or mode": Mark(Status.AMBG, "The distributions differ, apart from their centres."),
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


def most_urgent_first(tally: Tally[Any]) -> list[tuple[Kind, Row]]:
    doubts = set(map(id, tally.rows(Kind.UNDECIDED)))
    return [
        (kind, row)
        for kind in BADGES
        for row in sorted(tally.rows(kind), key=lambda row: (id(row) not in doubts, urgency(row)))
    ]


def row_records(
    report: Report, kinds: Sequence[Kind], rows: Sequence[Row], axes: Axes
) -> list[dict[str, Any]]:
    gpu, marked = only_gpu(rows), _marked(report.tally, rows)
    has_labels = len({row.label for row in rows}) > 1
    tidy = cache(plain)  # Most texts repeat from row to row.
    grids: dict[object, int] = {}
    keys = link_keys(
        (row.file, row.benchmark, row.state, row.occurrence, row.ref_device, row.label)
        for row in rows
    )

    def record(kind: Kind, row: Row, key: str) -> dict[str, Any]:
        devices = tidy(devices_of(row))
        place = [row.label if has_labels else None, None if devices == gpu else devices]
        return {
            "key": key,
            "status": kind,
            "label": None if kind is Kind.BROKEN else row.status.value,
            "benchmark": tidy(report.names.whole((row.file, row.benchmark))),
            "axes": axes_caption(row),
            "place": tidy(joined(place)),
            "grid": grids.setdefault((row.file, row.benchmark, devices, row.label), len(grids)),
            "coordinates": axes.coordinates(row),
            "occurrence": row.occurrence,
            "marks": tuple(mark for mark in MARKS if id(row) in marked[mark]),
            "message": tidy(row.message),
            "refText": time_text(row.ref_time, row.ref),
            "cmpText": time_text(row.cmp_time, row.cmp),
            "changeText": change_text(row),
            "ref": short(row.ref_time),
            "cmp": short(row.cmp_time),
            "change": _log_ratio(row.change),
            "low": _log_ratio(row.change_low),
            "high": _log_ratio(row.change_high),
            "margin": _log_ratio(row.margin),
        }

    records = list(map(record, kinds, rows, keys))
    orders = [
        (natural_order(one["benchmark"]), one["place"], one["coordinates"], one["occurrence"])
        for one in records
    ]
    return [one | {"name": rank} for one, rank in zip(records, ranks_of(orders), strict=True)]


def memory_records(rows: Sequence[Row], name_ranks: Sequence[int]) -> list[dict[str, Any]]:
    """The most urgent first, and equal changes in the order of their rows' names."""
    indices = {id(row): index for index, row in enumerate(rows)}
    changes = memory_changes(rows)
    changes.sort(key=lambda one: (one.urgency, name_ranks[indices[id(one.row)]]))
    return [
        {
            "key": number,
            "row": indices[id(one.row)],
            "status": f"{one.status}_bytes",
            "metric": plain(one.name),
            **dict(
                zip(("refText", "cmpText", "changeText"), metric_cells(one.metric), strict=True)
            ),
            "ref": short(one.metric.ref),
            "cmp": short(one.metric.cmp),
            "change": short(one.metric.change),
        }
        for number, one in enumerate(changes)
    ]


def _marked(tally: Tally[Any], rows: Sequence[Row]) -> dict[str, set[int]]:
    """The identities of the rows that have each mark."""
    doubts = tally.of(Kind.UNDECIDED)
    reshaped = [row for finding in doubts if finding.max_change is None for row in finding.rows]
    marked = {
        "confirmed": [row for row in tally.rows(Kind.SLOWER, Kind.FASTER) if row.confirmed],
        "unconfirmed": tally.rows(Kind.UNCONFIRMED_SLOWER, Kind.UNCONFIRMED_FASTER),
        "accepted": [row for row in rows if row.accepted],
        "another look": [row for one in doubts if one.max_change is not None for row in one.rows],
        "changed in shape": reshaped,
        "tail or mode": [row for row in rows if row.shape or row.reason == Reason.SHAPE_CHANGED],
        "odd run": [row for row in rows if row.ref.odd_runs or row.cmp.odd_runs],
        "more memory": tally.rows(Kind.MEMORY),
    }
    identities = {mark: set(map(id, own)) for mark, own in marked.items()}
    identities["tail or mode"] -= identities["changed in shape"]
    return identities


def _log_ratio(change: float | None) -> float | None:
    return None if change is None else short(math.log(max(1 + change, _LEAST_RATIO)))
