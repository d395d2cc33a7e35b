"""The findings of a comparison: the kind of each row, and of each one-sided state."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.confirmation import blind_rows, moved_rows, reshaped_rows
from robustcmp.findings.describing import RowDescriber
from robustcmp.findings.finding import LOSSES, Finding, Kind, Tally
from robustcmp.findings.names import Names
from robustcmp.model.measurements import BYTES
from robustcmp.model.reasons import Fault
from robustcmp.model.rows import Metric, Row, Status, Unmatched

COMPARISON_GATES = (
    *("regression", "broken", "memory", "slow", "confirmed-slow"),
    *("fast", "ambiguous", "unknown", "missing"),
)
NEED_CONFIRMATION = ("confirmed-slow", "regression")  # Only a statistical rule can trip these.

_URGENCY = Status.SLOW, Status.FAST, Status.AMBG, Status.UNKNOWN, Status.SAME
_MEMORY_KINDS = {
    "more": Kind.MEMORY,
    "undecided": Kind.AMBIGUOUS_MEMORY,
    "accepted": Kind.ACCEPTED_MEMORY,
    "less": Kind.LESS_MEMORY,
}
MEMORY_STATUSES = (*_MEMORY_KINDS, "unpaired", "same")


class MemoryChange(NamedTuple):
    row: Row
    name: str
    metric: Metric

    @property
    def status(self) -> str:
        """One of `MEMORY_STATUSES`."""
        return "accepted" if self.metric.accepted else self.metric.status or "unpaired"

    @property
    def urgency(self) -> tuple[int, float]:
        """A sort key: the worst growth first."""
        size = math.inf if self.metric.change is None else abs(self.metric.change)
        return MEMORY_STATUSES.index(self.status), -size


def tally_rows(
    rows: Sequence[Row],
    unmatched: Sequence[Unmatched],
    errors: Sequence[str],
    names: Names,
    *,
    can_confirm: bool,
) -> Tally[Any]:
    """Each row is of one kind by its time, and may be in further findings by its memory."""
    kinds: dict[Kind, list[Any]] = {kind: [] for kind in Kind}
    for row in rows:
        kinds[_kind_of_row(row, can_confirm)].append(row)
    for entry in unmatched:
        kinds[_kind_of_unmatched(entry)].append(entry)
    kinds[Kind.UNREAD] += errors
    describer, accepted = RowDescriber(rows, names), kinds.pop(Kind.ACCEPTED)
    changed = [
        *describer.changes(Kind.SLOWER, kinds.pop(Kind.SLOWER)),
        *describer.changes(Kind.FASTER, kinds.pop(Kind.FASTER)),
    ]
    for reason in dict.fromkeys(row.policy_reason for row in accepted):
        own = [row for row in accepted if row.policy_reason == reason]
        changed += describer.changes(Kind.ACCEPTED, own)
    findings = [*changed, *_memory(rows, describer), *_doubts(rows, changed, describer)]
    for kind, members in kinds.items():
        if kind in (Kind.BROKEN, *LOSSES, Kind.ACCEPTED_LOSS):
            findings += describer.faults(kind, members)
        elif members:
            findings.append(Finding(kind=kind, members=tuple(members)))
    return Tally(findings)


def judged_among(rows: Sequence[Row], tally: Tally[Any]) -> int:
    """The number of rows whose time or, failing that, whose memory was judged."""
    return len(with_verdicts(rows)) + tally.count(Kind.MEMORY_ONLY)


def with_verdicts(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.status is not Status.UNKNOWN]


def memory_changes(rows: Iterable[Row]) -> list[MemoryChange]:
    """Each count of bytes that a row has, whether it changed or not."""
    return [
        MemoryChange(row, name, metric)
        for row in rows
        for name, metric in row.metrics.items()
        if metric.unit == BYTES
    ]


def urgency(row: Row) -> tuple[int, float]:
    """A sort key: regressions worst first, then improvements best first, and so on."""
    return _URGENCY.index(row.status), -size_of_change(row)


def size_of_change(row: Row) -> float:
    """The size on a scale where halving and doubling are equal."""
    if not row.ref_time or not row.cmp_time:
        return 0
    return abs(math.log(row.cmp_time) - math.log(row.ref_time))


def _kind_of_row(row: Row, can_confirm: bool) -> Kind:
    if row.status is Status.SAME:
        return Kind.SAME
    if row.accepted and row.status is Status.UNKNOWN:
        return Kind.ACCEPTED_LOSS
    if row.accepted:
        return Kind.ACCEPTED if row.confirmed else Kind.ACCEPTED_UNCONFIRMED
    if row.status is Status.AMBG:
        return Kind.AMBIGUOUS
    stands = row.confirmed or not can_confirm
    if row.status is Status.SLOW:
        return Kind.SLOWER if stands else Kind.UNCONFIRMED_SLOWER
    if row.status is Status.FAST:
        return Kind.FASTER if stands else Kind.UNCONFIRMED_FASTER
    if row.cmp.fault == Fault.THREW and (row.ref.fault is None or row.ref.time_bound):
        return Kind.BROKEN
    if row.ref.fault is None:
        return Kind.UNTIMED
    return Kind.MEMORY_ONLY if _has_memory(row) else Kind.NEVER_TIMED


def _has_memory(row: Row) -> bool:
    return any(metric.status for metric in row.metrics.values())


def _kind_of_unmatched(entry: Unmatched) -> Kind:
    if entry.side != "ref":
        return Kind.ADDED if entry.error is None else Kind.BROKEN
    if entry.accepted:
        return Kind.ACCEPTED_LOSS
    return Kind.MISSING if entry.timed else Kind.DROPPED


def _doubts(
    rows: Sequence[Row], changed: Sequence[Finding[Row]], describer: RowDescriber
) -> Iterator[Finding[Row]]:
    """The evidence that needs another look, and the rows that are too noisy to give any."""
    judged = with_verdicts(rows)
    doubts: list[Finding[Row]] = []
    for sign in 1, -1:
        known = {at for one in changed if sign * (one.max_change or 0) > 0 for at in one.benchmarks}
        doubts += describer.changes(Kind.UNDECIDED, moved_rows(judged, sign, known))
    told = {id(row) for finding in (*changed, *doubts) for row in finding.members}
    yield from doubts
    yield from describer.shapes(reshaped_rows(judged))
    is_empty = not judged and not any(map(_has_memory, rows))
    if (blind := blind_rows(judged, told)) or is_empty:
        yield Finding(kind=Kind.BLIND, members=tuple(blind))


def _memory(rows: Sequence[Row], describer: RowDescriber) -> Iterator[Finding[Row]]:
    groups: dict[tuple[Kind, str], list[Row]] = {}
    for change in memory_changes(rows):
        if kind := _MEMORY_KINDS.get(change.status):
            groups.setdefault((kind, change.name), []).append(change.row)
    for (kind, name), members in groups.items():
        if kind is Kind.MEMORY:
            yield from describer.growth(name, members)
        else:
            yield Finding(kind=kind, members=tuple(members), metric=name)
