"""The findings of a comparison: its rows sorted by kind, and the changed ones grouped by axes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.finding import Finding, Kind, Tally
from robustcmp.findings.names import Names
from robustcmp.findings.patterns import Item, Pattern, Role, find_patterns
from robustcmp.model.reasons import Fault, Reason
from robustcmp.model.rows import Metric, Row, Status, Unmatched
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.support.frozen import FrozenDict

COMPARISON_GATES = (
    *("regression", "broken", "memory", "slow", "confirmed-slow"),
    *("fast", "ambiguous", "unknown", "missing"),
)
NEED_CONFIRMATION = ("confirmed-slow", "regression")  # Only a statistical rule can trip these.

_LONGEST_CAUSE = 120
_WELL_BEYOND = 4  # margins
_USUAL_MARGIN = 0.02  # for rules that have none
_URGENCY = Status.SLOW, Status.FAST, Status.AMBG, Status.UNKNOWN, Status.SAME
_UNJUDGED = Kind.BROKEN, Kind.UNTIMED, Kind.NEVER_TIMED
_MEMORY_KINDS = {"more": Kind.MEMORY, "undecided": Kind.AMBIGUOUS_MEMORY, "less": Kind.LESS_MEMORY}


class MemoryChange(NamedTuple):
    row: Row
    name: str
    metric: Metric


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
    findings = [*_memory(rows, names), *_doubts(kinds, rows)]
    for kind, members in kinds.items():
        if kind in (Kind.BROKEN, Kind.UNTIMED):
            findings += _faults(kind, members, rows, names)
        elif kind in (Kind.SLOWER, Kind.FASTER):
            findings += _changes(kind, members, rows, names)
        elif kind is Kind.ACCEPTED:
            findings += _accepted(members, rows, names)
        elif members:
            findings.append(Finding(kind=kind, members=tuple(members)))
    return Tally(findings)


def judged_among(rows: Sequence[Row], tally: Tally[Any]) -> int:
    return len(rows) - tally.count(*_UNJUDGED)


def memory_changes(rows: Iterable[Row], *statuses: str) -> list[MemoryChange]:
    return [
        MemoryChange(row, name, metric)
        for row in rows
        for name, metric in row.metrics.items()
        if metric.status in statuses
    ]


def memory_of(tally: Tally[Any], *kinds: Kind) -> list[MemoryChange]:
    """The measurements behind the findings of these kinds, which are about memory."""
    changes = {
        (id(row), name): MemoryChange(row, name, row.metrics[name])
        for finding in tally.of(*kinds)
        if (name := finding.metric) is not None
        for row in finding.rows
    }
    return list(changes.values())


def urgency(row: Row) -> tuple[int, float]:
    """A sort key: regressions worst first, then improvements best first, and so on."""
    return _URGENCY.index(row.status), -size_of_change(row)


def size_of_change(row: Row) -> float:
    """The size on a scale where halving and doubling are equal."""
    if not row.ref_time or not row.cmp_time:
        return 0
    return abs(math.log(row.cmp_time) - math.log(row.ref_time))


def has_new_shape(row: Row) -> bool:
    return row.reason == Reason.SHAPE_CHANGED


def moved_far(row: Row) -> bool:
    margin = _USUAL_MARGIN if row.margin is None else row.margin
    return size_of_change(row) > math.log1p(_WELL_BEYOND * margin)


def _kind_of_row(row: Row, can_confirm: bool) -> Kind:
    if row.status is Status.SAME:
        return Kind.SAME
    if row.accepted:
        return Kind.ACCEPTED if row.confirmed else Kind.ACCEPTED_UNCONFIRMED
    if row.status is Status.AMBG:
        return Kind.AMBIGUOUS
    stands = row.confirmed or not can_confirm
    if row.status is Status.SLOW:
        return Kind.SLOWER if stands else Kind.UNCONFIRMED_SLOWER
    if row.status is Status.FAST:
        return Kind.FASTER if stands else Kind.UNCONFIRMED_FASTER
    if row.ref.fault is None:
        return Kind.BROKEN if row.cmp.fault == Fault.THREW else Kind.UNTIMED
    has_memory = any(metric.status for metric in row.metrics.values())
    return Kind.MEMORY_ONLY if has_memory else Kind.NEVER_TIMED


def _kind_of_unmatched(entry: Unmatched) -> Kind:
    if entry.side != "ref":
        return Kind.ADDED
    return Kind.MISSING if entry.timed else Kind.DROPPED


def _doubts(kinds: dict[Kind, list[Any]], rows: Sequence[Row]) -> Iterator[Finding[Row]]:
    """What keeps a comparison in which nothing is confirmed from saying that nothing changed."""
    open_rows = [*kinds[Kind.AMBIGUOUS], *kinds[Kind.ACCEPTED_UNCONFIRMED]]
    doubtful = [
        *kinds[Kind.UNCONFIRMED_SLOWER],
        *kinds[Kind.UNCONFIRMED_FASTER],
        *(row for row in open_rows if has_new_shape(row) or moved_far(row)),
        *(change.row for change in memory_changes(rows, "undecided")),
    ]
    if doubtful:
        yield Finding(kind=Kind.UNDECIDED, members=tuple(doubtful))
    judged = len(rows) - sum(len(kinds[kind]) for kind in _UNJUDGED)
    if 2 * (len(kinds[Kind.SAME]) + len(kinds[Kind.MEMORY_ONLY])) <= judged or not judged:
        yield Finding(kind=Kind.BLIND, members=tuple(open_rows))


def _accepted(members: Sequence[Row], rows: Sequence[Row], names: Names) -> Iterator[Finding[Row]]:
    for reason in dict.fromkeys(row.policy_reason for row in members):
        own = [row for row in members if row.policy_reason == reason]
        note = f", accepted: {shorten(reason, _LONGEST_CAUSE)}" if reason else ", accepted"
        yield from _changes(Kind.ACCEPTED, own, rows, names, note)


def _changes(
    kind: Kind, members: Sequence[Row], rows: Sequence[Row], names: Names, note: str = ""
) -> Iterator[Finding[Row]]:
    status, sign = (Status.FAST, -1) if kind is Kind.FASTER else (Status.SLOW, 1)
    is_accepted = kind is Kind.ACCEPTED

    def role(row: Row) -> Role:
        if row.change is None:
            return Role.UNKNOWN
        leans = row.status is Status.AMBG and sign * row.change > (row.margin or 0)
        is_alike = row.status is status and row.accepted == is_accepted
        return Role.DOUBTFUL if leans or is_alike else Role.UNCHANGED

    for pattern, found in _patterns(members, rows, role, lambda row: row.change):
        what = units.change_range(pattern.changes[0], pattern.changes[-1]) + note
        yield pattern.finding(kind, found, pattern.text(names, what))


def _faults(
    kind: Kind, members: Sequence[Row], rows: Sequence[Row], names: Names
) -> Iterator[Finding[Row]]:
    def role(row: Row) -> Role:
        return Role.UNKNOWN if row.ref.fault else Role.UNCHANGED

    for pattern, found in _patterns(members, rows, role, lambda _: None):
        causes = dict.fromkeys(map(_cause, found))
        cause = shorten(next(iter(causes)), _LONGEST_CAUSE)
        if len(causes) > 1:
            cause += f", and {units.count(len(causes) - 1, 'other message')}"
        what = f"{'throws' if kind is Kind.BROKEN else 'not compared'}: {cause}"
        yield pattern.finding(kind, found, pattern.text(names, what))


def _cause(row: Row) -> str:
    cause = row.message.removeprefix("On the compare side, ")
    return cause.removeprefix("the state was skipped: ").rstrip(".")


def _memory(rows: Sequence[Row], names: Names) -> Iterator[Finding[Row]]:
    groups: dict[tuple[Kind, str], list[Row]] = {}
    for row, name, metric in memory_changes(rows, *_MEMORY_KINDS):
        kind = Kind.ACCEPTED_MEMORY if metric.accepted else _MEMORY_KINDS[metric.status or ""]
        groups.setdefault((kind, name), []).append(row)
    for (kind, name), members in groups.items():
        if kind is Kind.MEMORY:
            yield from _growth(name, members, rows, names)
        else:
            yield Finding(kind=kind, members=tuple(members), metric=name)


def _growth(
    name: str, members: Sequence[Row], rows: Sequence[Row], names: Names
) -> Iterator[Finding[Row]]:
    def role(row: Row) -> Role:
        status = row.metrics[name].status if name in row.metrics else None
        if status is None:
            return Role.UNKNOWN
        return Role.DOUBTFUL if status in ("more", "undecided") else Role.UNCHANGED

    for pattern, found in _patterns(members, rows, role, lambda row: row.metrics[name].change):
        changes = pattern.changes
        growth = units.percent_range(changes[0], changes[-1]) if changes else "up from nothing"
        text = pattern.text(names, f"{name} {growth}")
        yield pattern.finding(Kind.MEMORY, found, text, metric=name)


def _patterns(
    members: Sequence[Row],
    rows: Sequence[Row],
    role_of_other: Callable[[Row], Role],
    change_of: Callable[[Row], float | None],
) -> Iterator[tuple[Pattern, list[Row]]]:
    """The members, grouped among the rows of their own benchmarks."""
    if not members:
        return
    chosen = set(map(id, members))
    places = {(row.file, row.benchmark) for row in members}
    peers = [row for row in rows if (row.file, row.benchmark) in places]
    has_devices = len({row.cmp_device for row in peers} - {None}) > 1
    population = []
    for row in peers:
        axes, labels = row.axes, row.axis_labels
        if has_devices:
            device = {"Device": str(row.cmp_device)}
            axes, labels = FrozenDict({**device, **axes}), FrozenDict({**device, **labels})
        is_member = id(row) in chosen
        role, change = (Role.CHANGED, change_of(row)) if is_member else (role_of_other(row), None)
        population.append(Item(row.file, row.benchmark, axes, labels, role, change))
    for pattern in find_patterns(population):
        yield pattern, [peers[index] for index in pattern.members]
