"""The findings of a comparison: its rows sorted by kind, and the changed ones grouped by axes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.finding import Finding, Kind, Tally
from robustcmp.findings.names import Names
from robustcmp.findings.patterns import Item, Pattern, Role, find_patterns
from robustcmp.findings.undecided import blind_rows, leans, moved_rows, reshaped_rows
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
_URGENCY = Status.SLOW, Status.FAST, Status.AMBG, Status.UNKNOWN, Status.SAME
_MEMORY_KINDS = {"more": Kind.MEMORY, "undecided": Kind.AMBIGUOUS_MEMORY, "less": Kind.LESS_MEMORY}
_FAULT_WORDS = {
    Fault.SKIPPED: "the state was skipped",
    Fault.THREW: "no message",
    Fault.NO_SAMPLES: "no sample was kept, as when the GPU is throttled throughout",
    Fault.UNTIMED: "no usable time was recorded",
}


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
    changed = [
        *_changes(Kind.SLOWER, kinds.pop(Kind.SLOWER), rows, names),
        *_changes(Kind.FASTER, kinds.pop(Kind.FASTER), rows, names),
        *_accepted(kinds.pop(Kind.ACCEPTED), rows, names),
    ]
    findings: list[Finding[Any]] = [
        *changed,
        *_memory(rows, names),
        *_doubts(rows, changed, names),
    ]
    for kind, members in kinds.items():
        if kind in (Kind.BROKEN, Kind.MISSING, Kind.UNTIMED, Kind.ACCEPTED_LOSS):
            findings += _faults(kind, [one for one in members if isinstance(one, Row)], rows, names)
            findings += _absences(kind, members, rows, names)
        elif members:
            findings.append(Finding(kind=kind, members=tuple(members)))
    return Tally(findings)


def judged_among(rows: Sequence[Row], tally: Tally[Any]) -> int:
    """The number of rows whose time or, failing that, whose memory was judged."""
    return len(with_verdicts(rows)) + tally.count(Kind.MEMORY_ONLY)


def with_verdicts(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.status is not Status.UNKNOWN]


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
    rows: Sequence[Row], changed: Sequence[Finding[Row]], names: Names
) -> Iterator[Finding[Row]]:
    """The evidence that needs another look, and the rows that are too noisy to give any."""
    judged = with_verdicts(rows)
    for sign in 1, -1:
        known = {at for one in changed if sign * (one.max_change or 0) > 0 for at in one.benchmarks}
        yield from _changes(
            Kind.UNDECIDED, moved_rows(judged, sign, known), rows, names, _why_undecided
        )
    for pattern, found in _patterns(reshaped_rows(judged), judged, lambda _: Role.UNCHANGED):
        what = (len(found) == 1 and found[0].shape) or Reason.SHAPE_CHANGED.meaning
        yield pattern.finding(Kind.UNDECIDED, found, pattern.text(names, what))
    is_empty = not judged and not any(map(_has_memory, rows))
    if (blind := blind_rows(judged)) or is_empty:
        yield Finding(kind=Kind.BLIND, members=tuple(blind))


def _why_undecided(rows: Sequence[Row]) -> str:
    reasons = {row.reason for row in rows}
    for reason in Reason.CLOCK_CHANGED, Reason.SHAPE_CHANGED, Reason.TIMER_STEP, Reason.NO_SPREAD:
        if reasons == {reason}:
            return f", but {reason.meaning}"
    return ", not confirmed"


def _accepted(members: Sequence[Row], rows: Sequence[Row], names: Names) -> Iterator[Finding[Row]]:
    def note(found: Sequence[Row]) -> str:
        reason = found[0].policy_reason
        return f", accepted: {shorten(reason, _LONGEST_CAUSE)}" if reason else ", accepted"

    for reason in dict.fromkeys(row.policy_reason for row in members):
        own = [row for row in members if row.policy_reason == reason]
        yield from _changes(Kind.ACCEPTED, own, rows, names, note)


def _changes(
    kind: Kind,
    members: Sequence[Row],
    rows: Sequence[Row],
    names: Names,
    note: Callable[[Sequence[Row]], str] = lambda _: "",
) -> Iterator[Finding[Row]]:
    """The members all moved in one direction. `note` gives the words that follow their amount."""
    if not members:
        return
    sign = 1 if (members[0].change or 0) > 0 else -1

    def role(row: Row) -> Role:
        if row.change is None:
            return Role.UNKNOWN
        is_alike = row.status is Status.AMBG or row.accepted == members[0].accepted
        is_doubtful = is_alike and leans(row, sign) and not row.confirmed
        return Role.DOUBTFUL if is_doubtful else Role.UNCHANGED

    for pattern, found in _patterns(members, rows, role, _time_change):
        least = "at least " if all(row.is_bounded for row in found) else ""
        yield pattern.finding(
            kind, found, pattern.text(names, least + pattern.amount + note(found))
        )


def _time_change(item: Item, row: Row) -> Item:
    return item._replace(change=row.change, time=row.ref_time, half_width=row.half_width)


def _faults(
    kind: Kind, members: Sequence[Row], rows: Sequence[Row], names: Names
) -> Iterator[Finding[Row]]:
    def role(row: Row) -> Role:
        return Role.UNKNOWN if row.ref.fault else Role.UNCHANGED

    verb = {Kind.BROKEN: "throws", Kind.ACCEPTED_LOSS: "not compared, as allowed"}
    for pattern, found in _patterns(members, rows, role):
        what = f"{verb.get(kind, 'not compared')}: {_first_of(map(_cause, found))}"
        yield pattern.finding(kind, found, pattern.text(names, what))


def _first_of(causes: Iterable[str]) -> str:
    first, *others = dict.fromkeys(causes)
    rest = f", and {units.count(len(others), 'other message')}" if others else ""
    return shorten(first, _LONGEST_CAUSE) + rest


def _cause(row: Row) -> str:
    if row.cmp.fault is None:
        return row.message.rstrip(".")
    return (row.cmp.skip_reason or "").rstrip(". ") or _FAULT_WORDS[row.cmp.fault]


def _absences(
    kind: Kind, members: Sequence[Row | Unmatched], rows: Sequence[Row], names: Names
) -> Iterator[Finding[Unmatched]]:
    entries = [one for one in members if isinstance(one, Unmatched)]
    what = "missing, as allowed" if kind is Kind.ACCEPTED_LOSS else "missing"
    if entries and kind is Kind.BROKEN:
        what = f"new, and fails: {_first_of(entry.error or '' for entry in entries)}"
    if programs := [entry for entry in entries if entry.is_program]:
        places = tuple((entry.file, "") for entry in programs)
        text = f"{names.of_places(places)}: {what} ({units.count(len(places), 'whole program')})"
        yield Finding(kind=kind, members=tuple(programs), text=text, benchmarks=places)
    states = [entry for entry in entries if not entry.is_program]
    peers = [row for row in rows if not row.ref.fault] if states else []
    for pattern, found in _patterns(states, [*states, *peers], lambda _: Role.UNCHANGED):
        yield pattern.finding(kind, found, pattern.text(names, what, "state"))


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

    def measured(item: Item, row: Row) -> Item:
        return item._replace(change=row.metrics[name].change if name in row.metrics else None)

    for pattern, found in _patterns(members, rows, role, measured):
        changes = pattern.changes
        growth = units.percent_range(changes[0], changes[-1]) if changes else "up from nothing"
        text = pattern.text(names, f"{name} {growth}")
        yield pattern.finding(Kind.MEMORY, found, text, metric=name)


def _patterns(
    members: Sequence[Row | Unmatched],
    population: Sequence[Row | Unmatched],
    role_of_other: Callable[[Any], Role],
    measured: Callable[[Item, Any], Item] = lambda item, _: item,
) -> Iterator[tuple[Pattern, list[Any]]]:
    """The members, grouped among a population that includes them. `measured` adds the changes."""
    if not members:
        return
    chosen = set(map(id, members))
    devices = [one.cmp_device if isinstance(one, Row) else one.device for one in population]
    has_devices = len(set(devices) - {None}) > 1
    items = []
    for one, device in zip(population, devices, strict=True):
        axes, labels = one.axes, one.axis_labels
        if has_devices:
            axis = {"Device": str(device)}
            axes, labels = FrozenDict({**axis, **axes}), FrozenDict({**axis, **labels})
        role = Role.CHANGED if id(one) in chosen else role_of_other(one)
        items.append(measured(Item(one.file, one.benchmark, axes, labels, role), one))
    for pattern in find_patterns(items):
        yield pattern, [population[index] for index in pattern.members]
