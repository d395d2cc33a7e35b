"""Rows of one kind as findings: grouped among their peers, and put into words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from robustcmp.findings.finding import Finding, Kind
from robustcmp.findings.names import Names
from robustcmp.findings.patterns import Pattern, find_patterns
from robustcmp.findings.shifts import Item, Role, Shift, shifts_of_suite
from robustcmp.model.reasons import Fault, Reason
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.model.settings import MARGIN
from robustcmp.support import units
from robustcmp.support.escaping import shorten

_LONGEST_CAUSE = 120
_FAULT_WORDS = {
    Fault.SKIPPED: "the state was skipped",
    Fault.THREW: "no message",
    Fault.NO_SAMPLES: "no sample was kept, as when the GPU is throttled throughout",
    Fault.UNTIMED: "no usable time was recorded",
}
# These explain why a row that moved is undecided. Otherwise the cause is noise.
_DOUBTS = Reason.CLOCK_CHANGED, Reason.SHAPE_CHANGED, Reason.TIMER_STEP


class RowDescriber:
    """Each method takes some of a report's rows or one-sided states, and gives their findings."""

    def __init__(self, rows: Sequence[Row], names: Names) -> None:
        self._rows, self._names = rows, names

    def changes(self, kind: Kind, members: Sequence[Row]) -> Iterator[Finding[Row]]:
        """The members all moved in one direction."""
        if not members:
            return
        sign = 1 if (members[0].change or 0) > 0 else -1

        def role(row: Row) -> Role:
            if row.change is None:
                return Role.UNKNOWN
            is_alike = row.status is Status.AMBG or row.accepted == members[0].accepted
            # A short row that moved alike is no exception, though its margin of time covers it.
            leans = sign * row.change > min(row.margin or 0, MARGIN)
            is_doubtful = is_alike and leans and not row.confirmed
            return Role.DOUBTFUL if is_doubtful else Role.UNCHANGED

        # A policy accepts the changes of some states, and not those of the whole suite.
        shifts = [] if kind is Kind.ACCEPTED else self._suite_shifts
        shifts = [shift for shift in shifts if sign * shift.size > 0]
        peers = self._rows if shifts else self._peers(members)
        for pattern, found in _patterns(members, peers, role, _time_change, shifts):
            least = "at least " if all(row.is_bounded for row in found) else ""
            what = f"{least}{pattern.amount}{_note(kind, found)}"
            yield pattern.finding(kind, found, pattern.text(self._names, what))

    def shapes(self, members: Sequence[Row]) -> Iterator[Finding[Row]]:
        peers = [row for row in self._peers(members) if row.status is not Status.UNKNOWN]
        for pattern, found in _patterns(members, peers):
            what = (len(found) == 1 and found[0].shape) or Reason.SHAPE_CHANGED.meaning
            yield pattern.finding(Kind.UNDECIDED, found, pattern.text(self._names, what))

    def growth(self, metric: str, members: Sequence[Row]) -> Iterator[Finding[Row]]:
        def role(row: Row) -> Role:
            is_doubtful = row.metrics[metric].status in ("more", "undecided")
            return Role.DOUBTFUL if is_doubtful else Role.UNCHANGED

        peers = [
            r for r in self._peers(members) if metric in r.metrics and r.metrics[metric].status
        ]
        for pattern, found in _patterns(members, peers, role, lambda r: [r.metrics[metric].change]):
            changes = pattern.changes
            growth = units.percent_range(changes[0], changes[-1]) if changes else "up from nothing"
            text = pattern.text(self._names, f"{metric} {growth}")
            yield pattern.finding(Kind.MEMORY, found, text, metric=metric)

    def faults(self, kind: Kind, members: Sequence[Row | Unmatched]) -> Iterator[Finding[Any]]:
        """The members are broken or lost. They may be rows, states or whole programs."""
        allowed = ", as allowed" if kind is Kind.ACCEPTED_LOSS else ""
        rows = [one for one in members if isinstance(one, Row)]
        entries = [one for one in members if isinstance(one, Unmatched)]
        peers = [row for row in self._peers(members) if not row.ref.fault or row.ref.time_bound]
        verb = "throws" if kind is Kind.BROKEN else f"not compared{allowed}"
        for pattern, found in _patterns(rows, peers):
            what = f"{verb}: {_first_of(map(_cause, found))}"
            yield pattern.finding(kind, found, pattern.text(self._names, what))
        what = f"missing{allowed}"
        if errors := [entry.error for entry in entries if entry.error is not None]:
            what = f"new, and fails: {_first_of(errors)}"
        if programs := tuple(entry for entry in entries if entry.is_program):
            places = tuple((entry.file, "") for entry in programs)
            size = units.count(len(programs), "whole program")
            text = f"{self._names.of_places(places)}: {what} ({size})"
            yield Finding(kind=kind, members=programs, text=text, benchmarks=places)
        states = [entry for entry in entries if not entry.is_program]
        for pattern, found in _patterns(states, [*states, *peers]):
            yield pattern.finding(kind, found, pattern.text(self._names, what, "state"))

    def _peers(self, members: Sequence[Row | Unmatched]) -> list[Row]:
        """The rows of the members' benchmarks."""
        places = {(one.file, one.benchmark) for one in members}
        return [row for row in self._rows if (row.file, row.benchmark) in places] if places else []

    @cached_property
    def _suite_shifts(self) -> list[Shift]:
        return shifts_of_suite(
            Item(row.file, row.benchmark, {}, {}, Role.UNCHANGED, *_time_change(row))
            for row in self._rows
        )


def _patterns(
    members: Sequence[Row | Unmatched],
    peers: Sequence[Row | Unmatched],
    role_of_other: Callable[[Any], Role] = lambda _: Role.UNCHANGED,
    measures: Callable[[Any], Sequence[Any]] = lambda _: (),
    suite_shifts: Sequence[Shift] = (),
) -> Iterator[tuple[Pattern, list[Any]]]:
    """The members, grouped among peers that include them.

    `measures` gives the change of an item and, for a time, that time and its half width.
    """
    if not members:
        return
    chosen = set(map(id, members))
    devices = [one.cmp_device if isinstance(one, Row) else one.device for one in peers]
    has_devices = len(set(devices) - {None}) > 1
    items = []
    for one, device in zip(peers, devices, strict=True):
        axes: Any = one.axes
        labels: Any = one.axis_labels
        if has_devices:
            axes, labels = {"Device": str(device), **axes}, {"Device": str(device), **labels}
        role = Role.CHANGED if id(one) in chosen else role_of_other(one)
        items.append(Item(one.file, one.benchmark, axes, labels, role, *measures(one)))
    for pattern in find_patterns(items, suite_shifts):
        yield pattern, [peers[index] for index in pattern.members]


def _time_change(row: Row) -> tuple[float | None, float | None, float]:
    return row.change, row.ref_time, row.half_width


def _note(kind: Kind, rows: Sequence[Row]) -> str:
    """The words that follow the size of a change."""
    if kind is Kind.ACCEPTED:
        reason = rows[0].policy_reason
        return f", accepted: {shorten(reason, _LONGEST_CAUSE)}" if reason else ", accepted"
    if kind is not Kind.UNDECIDED:
        return ""
    shared = (doubt for doubt in _DOUBTS if all(row.reason == doubt for row in rows))
    return next((f", but {doubt.meaning}" for doubt in shared), ", not confirmed")


def _cause(row: Row) -> str:
    if row.cmp.fault is None:
        return row.message.rstrip(".")
    return (row.cmp.skip_reason or "").rstrip(". ") or _FAULT_WORDS[row.cmp.fault]


def _first_of(causes: Iterable[str]) -> str:
    first, *others = dict.fromkeys(causes)
    rest = f", and {units.count(len(others), 'other message')}" if others else ""
    return shorten(first, _LONGEST_CAUSE) + rest
