"""Which commits to measure, and what the answers add up to. It knows neither git nor processes.

Commits are numbered from 0, the good end. The search follows one row at a time to the pair of
neighbours between which it moves most, and measures that pair afresh. Whatever the pair does not
explain is looked for on either side of it, so a second culprit and a wrong turn are found alike.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from robustcmp.conclusions.bisection import Cause, RowKey, key_of
from robustcmp.model.rows import Row, Status

# One disturbed round could send the search the wrong way, and a round costs less than a build.
_LEAST_ROUNDS = 2
# A part of a span that may hold this share of a change is given as its range.
_NEARLY_ALL = 0.8

Rows: TypeAlias = Mapping[RowKey, Row]


class Purpose(StrEnum):
    """Why two commits are measured against each other."""

    ENDS = "ends"  # every row, between the good and the bad end
    REPEAT = "repeat"  # the changed rows once more, before any build is spent on a false alarm
    PROBE = "probe"  # a commit in between, against the start of its span
    CONFIRM = "confirm"  # every row, between a suspect and its parent
    REMAINDER = "remainder"  # the unexplained rows, on one side of a suspect


class Step(NamedTuple):
    """A request to measure `cmp` against `ref`, in rounds."""

    purpose: Purpose
    ref: int
    cmp: int
    rows: Rows  # the rows being followed
    is_open: Callable[[Row], bool]  # whether a row, as judged so far, is worth another round
    suspects: int = 0  # of a probe: the commits that may still hold the change


class UnusableCommitError(Exception):
    """The commit of a probe does not build or run."""


class BudgetSpentError(Exception):
    """No time is left for a step."""


class Span(NamedTuple):
    """Rows that changed after commit `before`, and no later than commit `after`."""

    before: int
    after: int
    rows: Rows


@dataclass(slots=True)
class Trace:
    """What a search found."""

    followed: Rows = field(default_factory=dict)
    unrepeated: Rows = field(default_factory=dict)  # changed between the ends, but only once
    culprits: list[Span] = field(default_factory=list)
    ranges: list[tuple[Span, Cause]] = field(default_factory=list)
    is_finished: bool = True


Measure: TypeAlias = Callable[[Step], Iterable[Row]]


def has_changed(row: Row) -> bool:
    return row.status in (Status.FAST, Status.SLOW)


def search(last: int, measure: Measure) -> Trace:
    """Trace the changes between commits 0 and `last`. The same answers give the same steps."""
    return _Search(measure).run(last)


class _Shift(NamedTuple):
    """A row's change and its interval as logarithms, which add up from commit to commit."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Row) -> "_Shift":
        assert row.change is not None
        low, high = row.change_low, row.change_high
        return cls(
            math.log1p(row.change),
            -math.inf if low is None or low <= -1 else math.log1p(low),
            math.inf if high is None else math.log1p(high),
        )

    @property
    def uncertainty(self) -> float:
        return (self.high - self.low) / 2

    def allows(self, level: float) -> bool:
        return self.low <= level <= self.high

    def is_nearer(self, level: float, than: float) -> bool:
        return abs(self.value - level) < abs(self.value - than)


class _Search:
    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._trace = Trace()
        self._pending: list[Span] = []
        # Where the rows in hand are known to have changed, in case the budget ends the search.
        self._bounds: dict[RowKey, Span] = {}

    def run(self, last: int) -> Trace:
        trace = self._trace
        try:
            self._pending.append(self._ends(last))
            while self._pending:
                span = self._pending.pop()
                if span.rows:
                    self._explain(span)
        except BudgetSpentError:
            trace.is_finished = False
            spans = _joined([*self._bounds.values(), *self._pending])
            trace.ranges += [(span, Cause.BUDGET) for span in spans]
        trace.culprits.sort(key=lambda span: span.after)
        trace.ranges.sort(key=lambda found: (found[0].before, found[0].after))
        return trace

    def _ask(
        self, purpose: Purpose, span: Span, is_open: Callable[[Row], bool], suspects: int = 0
    ) -> Rows:
        def is_worth_a_round(row: Row) -> bool:
            is_followed = key_of(row) in span.rows
            if not _is_timed(row):
                return is_followed or purpose is Purpose.ENDS
            return (is_followed and row.cmp.runs < _LEAST_ROUNDS) or is_open(row)

        step = Step(purpose, span.before, span.after, span.rows, is_worth_a_round, suspects)
        return {key_of(row): row for row in self._measure(step) if _is_timed(row)}

    def _ends(self, last: int) -> Span:
        trace = self._trace
        rows = self._ask(Purpose.ENDS, Span(0, last, {}), lambda row: True)
        trace.followed = first = _changed(rows)
        span = Span(0, last, first)
        if not first:
            return span

        def is_open(row: Row) -> bool:
            return key_of(row) in first and _allows_both(row, 0, _level(first[key_of(row)]))

        self._bounds = _each_row(span)
        again = self._ask(Purpose.REPEAT, span, is_open)
        trace.unrepeated = {
            key: row for key, row in first.items() if key in again and _refutes(again[key], row)
        }
        trace.followed = {key: row for key, row in first.items() if key not in trace.unrepeated}
        return span._replace(rows=trace.followed)

    def _explain(self, span: Span) -> None:
        """Find one suspect in the span, and leave smaller spans for what it does not explain."""
        self._bounds = _each_row(span)
        suspect = self._narrow(span)
        check = self._ask(
            Purpose.CONFIRM, suspect, lambda row: key_of(row) in span.rows or has_changed(row)
        )
        confirmed = {key: row for key, row in _changed(check).items() if key in span.rows}
        if confirmed:
            found = suspect._replace(rows=confirmed)
            if suspect.after - suspect.before == 1:
                self._trace.culprits.append(found)
            else:
                self._trace.ranges.append((found, Cause.SKIPPED))
        self._chase(span, suspect._replace(rows=check), confirmed)

    def _narrow(self, span: Span) -> Span:
        """Halve the span until only unusable commits, if any, lie between its ends."""
        lead = max(span.rows, key=lambda key: _priority(span.rows[key]))
        before, after = span.before, span.after
        early, late = 0.0, _level(span.rows[lead])  # the lead row's level at those two
        unusable: set[int] = set()

        def is_open(row: Row) -> bool:
            return key_of(row) == lead and _allows_both(row, early, late)

        while (middle := _middle(before, after, unusable)) is not None:
            try:
                probe = self._ask(
                    Purpose.PROBE, span._replace(after=middle), is_open, after - before
                )
            except UnusableCommitError:
                probe = {}
            if lead not in probe:
                unusable.add(middle)
                continue
            # A probe that stays open is still the best guess, and the confirmation will test it.
            # One that fits neither level has split the change, and the larger part is followed.
            shift = _Shift.of(probe[lead])
            if shift.is_nearer(late, than=early):
                after, late = middle, late if shift.allows(late) else shift.value
            else:
                before, early = middle, early if shift.allows(early) else shift.value
            self._tighten_bounds(middle, probe)
        return Span(before, after, span.rows)

    def _tighten_bounds(self, middle: int, probe: Rows) -> None:
        for key, span in self._bounds.items():
            if key in probe and span.before < middle < span.after:
                shift, whole = _Shift.of(probe[key]), _level(span.rows[key])
                if shift.is_nearer(whole, than=0) and not shift.allows(0):
                    self._bounds[key] = span._replace(after=middle)
                elif shift.is_nearer(0, than=whole) and not shift.allows(whole):
                    self._bounds[key] = span._replace(before=middle)

    def _chase(self, span: Span, suspect: Span, confirmed: Rows) -> None:
        """Measure both sides of the suspect, for as long as part of a change is unexplained."""
        shares = {key: [confirmed[key]] if key in confirmed else [] for key in span.rows}

        def unexplained() -> dict[RowKey, float]:
            rests = {key: _remainder(row, shares[key]) for key, row in span.rows.items()}
            return {key: rest for key, rest in rests.items() if rest}

        def is_open(row: Row) -> bool:
            rest = rests.get(key_of(row))
            return rest is not None and (has_changed(row) or _reaches(row, rest / 2))

        parts = [suspect]
        # The later side comes first, as one of its ends is still built.
        for before, after in (suspect.after, span.after), (span.before, suspect.before):
            rests = unexplained()
            self._bounds = _each_row(span._replace(rows={key: span.rows[key] for key in rests}))
            if rests and before < after:
                rows = {key: span.rows[key] for key in rests}
                side = self._ask(Purpose.REMAINDER, Span(before, after, rows), is_open)
                changed = {key: row for key, row in _changed(side).items() if key in rests}
                for key, row in changed.items():
                    shares[key].append(row)
                parts.append(Span(before, after, side))
                self._pending.append(Span(before, after, changed))
        self._bounds = {}
        self._give_ranges(span, parts, unexplained())

    def _give_ranges(self, span: Span, parts: list[Span], rests: Mapping[RowKey, float]) -> None:
        """Say where each change may lie that no part of the span clearly showed."""
        noisy, gradual = [], []
        for key, rest in rests.items():
            possible = [
                part
                for part in parts
                if (row := part.rows.get(key)) is None
                or (not has_changed(row) and _reaches(row, _NEARLY_ALL * rest))
            ]
            rows = {key: span.rows[key]}
            if possible:
                before, after = min(p.before for p in possible), max(p.after for p in possible)
                noisy.append(Span(before, after, rows))
            else:
                gradual.append(span._replace(rows=rows))
        self._trace.ranges += [(one, Cause.NOISE) for one in _joined(noisy)]
        self._trace.ranges += [(one, Cause.GRADUAL) for one in _joined(gradual)]


def _middle(before: int, after: int, unusable: set[int]) -> int | None:
    """The middle of the longest untried stretch: a broken commit's neighbours are often broken."""
    tried = sorted({before, after, *(one for one in unusable if before < one < after)})
    start, end = max(pairwise(tried), key=lambda gap: gap[1] - gap[0])
    return (start + end) // 2 if end - start > 1 else None


def _is_timed(row: Row) -> bool:
    return row.change is not None and row.change > -1 and row.status is not Status.UNKNOWN


def _changed(rows: Rows) -> Rows:
    return {key: row for key, row in rows.items() if has_changed(row)}


def _level(row: Row) -> float:
    return _Shift.of(row).value


def _priority(row: Row) -> tuple[bool, float]:
    """Slowdowns are traced first, each time by the row that stands out most from its noise."""
    shift = _Shift.of(row)
    clarity = abs(shift.value) / shift.uncertainty if shift.uncertainty else math.inf
    return row.status is Status.SLOW, clarity


def _allows_both(row: Row, one: float, other: float) -> bool:
    shift = _Shift.of(row)
    return shift.allows(one) and shift.allows(other)


def _refutes(again: Row, first: Row) -> bool:
    shift, level = _Shift.of(again), _level(first)
    is_smaller = shift.is_nearer(0, than=level) and not shift.allows(level)
    return is_smaller and again.status is not first.status


def _reaches(row: Row, change: float) -> bool:
    """Whether the row's interval extends as far as the change, in its direction."""
    shift = _Shift.of(row)
    return shift.high >= change if change > 0 else shift.low <= change


def _remainder(whole: Row, shares: list[Row]) -> float:
    """The part of a change that its shares leave, or 0 if it is within the margin or the noise."""
    rest = _level(whole) - math.fsum(map(_level, shares))
    noise = math.hypot(*(_Shift.of(row).uncertainty for row in (whole, *shares)))
    return rest if not shares or abs(rest) > max(noise, math.log1p(whole.margin or 0)) else 0.0


def _each_row(span: Span) -> dict[RowKey, Span]:
    return {key: span._replace(rows={key: row}) for key, row in span.rows.items()}


def _joined(spans: Iterable[Span]) -> list[Span]:
    """One span for each pair of ends that has rows."""
    rows: dict[tuple[int, int], dict[RowKey, Row]] = {}
    for span in spans:
        if span.rows:
            rows.setdefault((span.before, span.after), {}).update(span.rows)
    return [Span(*ends, found) for ends, found in rows.items()]
