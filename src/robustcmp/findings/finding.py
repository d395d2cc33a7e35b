"""Findings, and what follows from a list of them: the first words, the counts and the gates.

A comparison sorts its rows into findings, and a history its series. Whatever a user is then told
comes from that one list, so no two outputs can disagree.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, NamedTuple, Self, TypeVar

from robustcmp.findings.names import Place
from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import Scalar
from robustcmp.model.rows import Row, Status
from robustcmp.model.traces import Difference
from robustcmp.support.frozen import FrozenDict

Member = TypeVar("Member", covariant=True)


class Answer(StrEnum):
    """The first words of every output: the first of these that some finding gives."""

    BROKEN = "Broken"
    SLOWER_AND_FASTER = "Slower and faster"
    SLOWER = "Slower"
    MORE_MEMORY = "More memory"
    INCOMPLETE = "Incomplete"
    FASTER = "Faster"
    UNDECIDED = "Undecided"
    NO_CHANGE = "No change found"


class Kind(StrEnum):
    """What became of a finding's members. Each kind equals its code, and the worst comes first."""

    tone: Status  # This status lends the kind its colour and symbol.
    answer: Answer

    def __new__(cls, code: str, tone: Status, answer: Answer = Answer.NO_CHANGE) -> Self:
        kind = str.__new__(cls, code)
        kind._value_, kind.tone, kind.answer = code, tone, answer
        return kind

    BROKEN = "broken", Status.SLOW, Answer.BROKEN
    SLOWER = "slower", Status.SLOW, Answer.SLOWER
    MEMORY = "memory", Status.SLOW, Answer.MORE_MEMORY
    # A file could not be read or compared. The members are the error messages.
    UNREAD = "unread", Status.UNKNOWN, Answer.INCOMPLETE
    # It had a time, and is now absent.
    MISSING = "missing", Status.UNKNOWN, Answer.INCOMPLETE
    # It had a time, and is still there, but with no time that can be compared.
    UNTIMED = "untimed", Status.UNKNOWN, Answer.INCOMPLETE
    FASTER = "faster", Status.FAST, Answer.FASTER
    # It is slower, and a policy accepts that.
    ACCEPTED = "accepted", Status.UNKNOWN, Answer.SLOWER
    # It is missing or untimed, and the user allows that.
    ACCEPTED_LOSS = "accepted_loss", Status.UNKNOWN, Answer.INCOMPLETE
    # It shows something that needs another look. A row is also of one of the kinds below.
    UNDECIDED = "undecided", Status.AMBG, Answer.UNDECIDED
    AMBIGUOUS_MEMORY = "ambiguous_memory", Status.AMBG, Answer.UNDECIDED
    # Too little could have been seen to say that nothing changed.
    BLIND = "blind", Status.AMBG, Answer.UNDECIDED

    # The remaining kinds are only counted.
    UNCONFIRMED_SLOWER = "unconfirmed_slower", Status.AMBG
    UNCONFIRMED_FASTER = "unconfirmed_faster", Status.AMBG
    AMBIGUOUS = "ambiguous", Status.AMBG
    SAME = "same", Status.SAME
    # It may be slower, but by no more than a policy accepts.
    ACCEPTED_UNCONFIRMED = "accepted_unconfirmed", Status.UNKNOWN
    ACCEPTED_MEMORY = "accepted_memory", Status.UNKNOWN
    LESS_MEMORY = "less_memory", Status.FAST
    # It has no time, but its memory was judged.
    MEMORY_ONLY = "memory_only", Status.UNKNOWN
    # It had no time before, so nothing was lost, whether it is still there or was dropped.
    NEVER_TIMED = "never_timed", Status.UNKNOWN
    DROPPED = "dropped", Status.UNKNOWN
    ADDED = "added", Status.UNKNOWN


_EXPLAINED = Kind.SLOWER, Kind.FASTER, Kind.ACCEPTED, Kind.UNDECIDED


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding(Generic[Member]):
    """Rows or series that changed in one way, and the simplest condition that describes them."""

    kind: Kind
    members: tuple[Member, ...] = field(repr=False)
    text: str = ""  # The whole finding as one line. One without a text is counted, but not listed.
    benchmarks: tuple[Place, ...] = ()
    # The condition gives the values that each named axis may have.
    condition: FrozenDict[str, tuple[Scalar, ...]] = field(default_factory=FrozenDict)
    min_change: float | None = None
    max_change: float | None = None
    total: int = 0  # This many meet the condition, whether they changed or not.
    exceptions: int = 0  # This many of those did not change in this way.
    is_whole_suite: bool = False  # Nearly every benchmark moved alike.
    metric: str | None = None  # A finding about memory names what grew.
    is_new: bool = False  # In a history, it arose or grew with the newest point.

    @property
    def rows(self) -> tuple[Row, ...]:
        """The members that are rows of a comparison."""
        return tuple(member for member in self.members if isinstance(member, Row))

    @property
    def explanation(self) -> str | None:
        """How the traces of its rows differ, as one line; None if none of them was traced.

        Where the rows differ in that, it speaks for the most changed one that shows a difference.
        """
        rows = self.rows if self.kind in _EXPLAINED else ()
        traced = [(row, row.explanation) for row in rows if row.explanation]
        if not traced:
            return None
        row, chosen = max(
            traced, key=lambda one: (one[1].kind is not Difference.NONE, abs(one[0].change or 0))
        )
        if [one.text for _, one in traced] == [chosen.text] * len(rows):
            return chosen.text
        key = StateKey.of_row(row)
        state = key.caption if len(self.benchmarks) == 1 else key.title
        return f"{chosen.text} (in {state or key.title})"

    def __str__(self) -> str:
        return self.text


class Gate(NamedTuple):
    """What `--fail-on` can name. It trips on any member of a finding of these kinds."""

    kinds: tuple[Kind, ...]
    only_new: bool = False


LOSSES = Kind.MISSING, Kind.UNTIMED
# What could not be judged may have regressed, so the gate fails closed.
_REGRESSIONS = Kind.BROKEN, Kind.SLOWER, *LOSSES
GATES = {
    "regression": Gate(_REGRESSIONS),
    "new": Gate((*_REGRESSIONS, Kind.MEMORY), only_new=True),
    "broken": Gate((Kind.BROKEN,)),
    "memory": Gate((Kind.MEMORY,)),
    "slow": Gate((Kind.SLOWER, Kind.UNCONFIRMED_SLOWER)),
    "confirmed-slow": Gate((Kind.SLOWER,)),
    "fast": Gate((Kind.FASTER, Kind.UNCONFIRMED_FASTER)),
    "ambiguous": Gate((Kind.AMBIGUOUS,)),
    "unknown": Gate((Kind.BROKEN, Kind.UNTIMED, Kind.MEMORY_ONLY, Kind.NEVER_TIMED)),
    "missing": Gate((Kind.MISSING, Kind.DROPPED, Kind.ADDED)),
}


class Tally(Generic[Member]):
    """All the findings of a comparison or a history, the worst kind first."""

    def __init__(self, findings: Iterable[Finding[Member]]) -> None:
        kinds = list(Kind)
        self.findings = tuple(sorted(findings, key=lambda finding: kinds.index(finding.kind)))

    @property
    def listed(self) -> tuple[Finding[Member], ...]:
        """The findings that are shown under the first line."""
        return tuple(finding for finding in self.findings if finding.text)

    @property
    def answer(self) -> Answer:
        given = {finding.kind.answer for finding in self.findings}
        if {Answer.SLOWER, Answer.FASTER} <= given:
            given.add(Answer.SLOWER_AND_FASTER)
        return next((answer for answer in Answer if answer in given), Answer.NO_CHANGE)

    @property
    def tone(self) -> Status:
        """The status whose colour stands for the whole. An accepted slowdown is not red."""
        if self.answer is Answer.NO_CHANGE:
            return Status.SAME
        worst = self.findings[0].kind
        is_accepted = worst.tone is not Status.SLOW and self.of(Kind.ACCEPTED)
        return Kind.ACCEPTED.tone if is_accepted else worst.tone

    def of(self, *kinds: Kind) -> list[Finding[Member]]:
        return [finding for finding in self.findings if finding.kind in kinds]

    def members(self, *kinds: Kind) -> list[Member]:
        """Each one once, though it may be in several findings."""
        return _members_of(self.of(*kinds))

    def rows(self, *kinds: Kind) -> list[Row]:
        """Those of the members that are rows of a comparison."""
        return [member for member in self.members(*kinds) if isinstance(member, Row)]

    def count(self, *kinds: Kind) -> int:
        return len(self.members(*kinds))

    def behind(self, gate: str) -> list[Finding[Member]]:
        """The findings that trip a gate."""
        kinds, only_new = GATES[gate]
        return [finding for finding in self.of(*kinds) if finding.is_new or not only_new]

    def gate_counts(self, gates: Iterable[str]) -> dict[str, int]:
        """The number of members behind each of these gates."""
        return {gate: len(_members_of(self.behind(gate))) for gate in gates}

    def tripped(self, gates: Iterable[str]) -> dict[str, int]:
        """The same, for those of the gates that trip."""
        return {gate: size for gate, size in self.gate_counts(gates).items() if size}


def _members_of(findings: Iterable[Finding[Member]]) -> list[Member]:
    return list({id(one): one for finding in findings for one in finding.members}.values())


def as_documents(findings: Sequence[Finding[Any]], rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The findings as plain values, in which a row is its index among the given rows."""
    indices = {id(row): index for index, row in enumerate(rows)}
    return [
        {
            "kind": finding.kind.value,
            "text": finding.text,
            "explanation": finding.explanation,
            "benchmarks": [{"file": file, "benchmark": name} for file, name in finding.benchmarks],
            "condition": {axis: list(values) for axis, values in finding.condition.items()},
            "min_change": finding.min_change,
            "max_change": finding.max_change,
            "total": finding.total,
            "exceptions": finding.exceptions,
            "is_whole_suite": finding.is_whole_suite,
            "metric": finding.metric,
            "rows": [indices[id(row)] for row in finding.rows],
        }
        for finding in findings
    ]
