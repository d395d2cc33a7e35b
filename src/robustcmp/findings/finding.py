"""What changed, in a few lines, worst first."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from robustcmp.findings.names import Names
from robustcmp.findings.patterns import Item, Pattern, Role, find_patterns
from robustcmp.findings.tally import Tally
from robustcmp.model.measurements import Scalar
from robustcmp.model.rows import Row, Status
from robustcmp.support import units
from robustcmp.support.escaping import shorten
from robustcmp.support.frozen import FrozenDict

_LONGEST_CAUSE = 120


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """Rows that changed in one way, and the simplest condition that describes them."""

    kind: str  # broken, slower, memory, untimed, faster or accepted
    text: str  # all of it as one line
    benchmarks: tuple[tuple[str | None, str], ...]  # each as its file and its name
    condition: FrozenDict[str, tuple[Scalar, ...]]  # the values that each named axis may have
    min_change: float | None
    max_change: float | None
    total: int  # the rows that meet the condition, whether they changed or not
    exceptions: int  # those of them that did not change in this way
    metric: str | None = None  # what grew, in a finding about memory
    rows: tuple[Row, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.text


def find(tally: Tally) -> tuple[Finding, ...]:
    rows, names = tally.rows, tally.names
    accepted = [row for row in tally.slower if row.accepted]
    slower = [row for row in tally.slower if not row.accepted]
    findings = [
        *_faults("broken", tally.broken, rows, names),
        *_changes("slower", slower, rows, names),
        *_memory(tally),
        *_faults("untimed", tally.lost, rows, names),
        *_changes("faster", tally.faster, rows, names),
    ]
    for reason in dict.fromkeys(row.policy_reason for row in accepted):
        members = [row for row in accepted if row.policy_reason == reason]
        note = f", accepted: {shorten(reason, _LONGEST_CAUSE)}" if reason else ", accepted"
        findings += _changes("accepted", members, rows, names, note)
    return tuple(findings)


def as_documents(findings: Sequence[Finding], rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The findings as plain values, in which a row is its place among the report's rows."""
    places = {id(row): place for place, row in enumerate(rows)}
    return [
        {
            "kind": finding.kind,
            "text": finding.text,
            "benchmarks": [{"file": file, "benchmark": name} for file, name in finding.benchmarks],
            "condition": {axis: list(values) for axis, values in finding.condition.items()},
            "min_change": finding.min_change,
            "max_change": finding.max_change,
            "total": finding.total,
            "exceptions": finding.exceptions,
            "metric": finding.metric,
            "rows": [places[id(row)] for row in finding.rows],
        }
        for finding in findings
    ]


def _changes(
    kind: str, members: Sequence[Row], rows: Sequence[Row], names: Names, note: str = ""
) -> Iterator[Finding]:
    status, sign = (Status.FAST, -1) if kind == "faster" else (Status.SLOW, 1)
    undecided, is_accepted = Status.AMBG, kind == "accepted"
    doubtful, unchanged = Role.DOUBTFUL, Role.UNCHANGED  # looking up a member is slow

    def role(row: Row) -> Role:
        if row.change is None:
            return Role.UNKNOWN
        leans = row.status is undecided and sign * row.change > (row.margin or 0)
        is_alike = row.status is status and row.accepted == is_accepted
        return doubtful if leans or is_alike else unchanged

    for pattern, found in _patterns(members, rows, role, lambda row: row.change):
        what = units.change_range(pattern.changes[0], pattern.changes[-1]) + note
        yield _finding(kind, pattern, found, pattern.text(names, what))


def _faults(
    kind: str, members: Sequence[Row], rows: Sequence[Row], names: Names
) -> Iterator[Finding]:
    def role(row: Row) -> Role:
        return Role.UNKNOWN if row.ref.fault else Role.UNCHANGED

    for pattern, found in _patterns(members, rows, role, lambda _: None):
        causes = dict.fromkeys(map(_cause, found))
        cause = shorten(next(iter(causes)), _LONGEST_CAUSE)
        if len(causes) > 1:
            cause += f", and {units.count(len(causes) - 1, 'other message')}"
        what = f"{'throws' if kind == 'broken' else 'not compared'}: {cause}"
        yield _finding(kind, pattern, found, pattern.text(names, what))


def _cause(row: Row) -> str:
    cause = row.message.removeprefix("On the compare side, ")
    return cause.removeprefix("the state was skipped: ").rstrip(".")


def _memory(tally: Tally) -> Iterator[Finding]:
    for name in dict.fromkeys(change.name for change in tally.grown):
        members = [change.row for change in tally.grown if change.name == name]

        def role(row: Row, name: str = name) -> Role:
            status = row.metrics[name].status if name in row.metrics else None
            if status is None:
                return Role.UNKNOWN
            return Role.DOUBTFUL if status in ("more", "undecided") else Role.UNCHANGED

        def change(row: Row, name: str = name) -> float | None:
            return row.metrics[name].change

        for pattern, found in _patterns(members, tally.rows, role, change):
            growth = "up from nothing"
            if changes := pattern.changes:
                growth = units.percent_range(changes[0], changes[-1])
            text = pattern.text(tally.names, f"{name} {growth}")
            yield _finding("memory", pattern, found, text, name)


def _patterns(
    members: Sequence[Row],
    rows: Sequence[Row],
    role_of_other: Callable[[Row], Role],
    change_of: Callable[[Row], float | None],
) -> Iterator[tuple[Pattern, tuple[Row, ...]]]:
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
        yield pattern, tuple([peers[member] for member in pattern.members])


def _finding(
    kind: str, pattern: Pattern, rows: tuple[Row, ...], text: str, metric: str | None = None
) -> Finding:
    return Finding(
        kind=kind,
        text=text,
        benchmarks=pattern.places,
        condition=pattern.condition,
        min_change=pattern.changes[0] if pattern.changes else None,
        max_change=pattern.changes[-1] if pattern.changes else None,
        total=pattern.total,
        exceptions=len(pattern.exceptions),
        metric=metric,
        rows=rows,
    )
