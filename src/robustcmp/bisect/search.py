"""Which commits to measure, and what the answers add up to. It knows neither git nor processes.

Commits are numbered from 0, the good end. The search follows one row at a time to the pair of
neighbours between which it moves most, and measures that pair afresh. Whatever the pair does not
explain is looked for on either side of it, so a second culprit and a wrong turn are found alike.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from robustcmp.bisect.outcome import Cause, RowKey, key_of
from robustcmp.model.rows import Row, Status
from robustcmp.support.process import OutOfTimeError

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


class Span(NamedTuple):
    """Rows that changed after commit `before`, and no later than commit `after`."""

    before: int
    after: int
    rows: Rows


@dataclass(slots=True)
class SearchResult:
    followed: Rows = field(default_factory=dict)
    unrepeated: Rows = field(default_factory=dict)  # changed between the ends, but only once
    culprits: list[Span] = field(default_factory=list)
    ranges: list[tuple[Span, Cause]] = field(default_factory=list)
    is_finished: bool = True


Measure: TypeAlias = Callable[[Step], Iterable[Row]]


def search(last: int, measure: Measure) -> SearchResult:
    """Trace the changes between commits 0 and `last`. The same answers give the same steps."""
    return _Search(measure).run(last)


class _Part(NamedTuple):
    """A suspect, or one side of it, as it was measured."""

    before: int
    after: int
    rows: Rows
    explained: Rows  # those whose change here is accounted for, by a culprit or a further search


class _Search:
    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._result = SearchResult()
        self._pending: list[Span] = []
        # Where the rows in hand are known to have changed, in case the budget ends the search.
        self._bounds: dict[RowKey, Span] = {}

    def run(self, last: int) -> SearchResult:
        result = self._result
        try:
            self._pending.append(self._ends(last))
            while self._pending:
                span = self._pending.pop()
                if span.rows:
                    self._explain(span)
        except OutOfTimeError:
            result.is_finished = False
            unfinished = (*self._bounds.values(), *self._pending)
            result.ranges += [(span, Cause.BUDGET) for span in unfinished if span.rows]
        result.culprits.sort(key=lambda span: span.after)
        result.ranges = _joined(result.ranges)
        return result

    def _measure_span(
        self, purpose: Purpose, span: Span, is_open: Callable[[Row], bool], suspects: int = 0
    ) -> Rows:
        def is_worth_a_round(row: Row) -> bool:
            is_followed = key_of(row) in span.rows
            if not is_timed(row):
                return is_followed or purpose is Purpose.ENDS
            return (is_followed and row.cmp.runs < _LEAST_ROUNDS) or is_open(row)

        step = Step(purpose, span.before, span.after, span.rows, is_worth_a_round, suspects)
        return {key_of(row): row for row in self._measure(step) if is_timed(row)}

    def _ends(self, last: int) -> Span:
        result = self._result
        rows = self._measure_span(Purpose.ENDS, Span(0, last, {}), lambda row: True)
        result.followed = first = _changed(rows)
        span = Span(0, last, first)
        if not first:
            return span

        def is_open(row: Row) -> bool:
            return key_of(row) in first and allows_both(row, 0, level_of(first[key_of(row)]))

        self._bounds = _by_row(span)
        again = self._measure_span(Purpose.REPEAT, span, is_open)
        result.unrepeated = {
            key: row for key, row in first.items() if key in again and _refutes(again[key], row)
        }
        result.followed = {key: row for key, row in first.items() if key not in result.unrepeated}
        return span._replace(rows=result.followed)

    def _explain(self, span: Span) -> None:
        """Find one suspect in the span, and leave smaller spans for what it does not explain."""
        self._bounds = _by_row(span)
        suspect = self._narrow(span)
        check = self._measure_span(
            Purpose.CONFIRM, suspect, lambda row: key_of(row) in span.rows or has_changed(row)
        )
        followed = {key: row for key, row in check.items() if key in span.rows}
        explained: Rows = {}
        if any(row.confirmed for row in followed.values()):
            # A row near the margin may fall short of a verdict, and yet plainly have moved here.
            explained = {
                key: row
                for key, row in followed.items()
                if has_changed(row) or shows_most_of(row, level_of(span.rows[key]))
            }
            found = suspect._replace(rows=explained)
            if suspect.after - suspect.before == 1:
                self._result.culprits.append(found)
            else:
                self._result.ranges.append((found, Cause.SKIPPED))
        self._search_remainder(span, _Part(suspect.before, suspect.after, check, explained))

    def _narrow(self, span: Span) -> Span:
        """Halve the span until only unusable commits, if any, lie between its ends."""
        lead = max(span.rows, key=lambda key: _priority(span.rows[key]))
        before, after = span.before, span.after
        early, late = 0.0, level_of(span.rows[lead])  # the lead row's level at those two
        unusable: set[int] = set()

        def is_open(row: Row) -> bool:
            return key_of(row) == lead and allows_both(row, early, late)

        while (middle := _middle(before, after, unusable)) is not None:
            try:
                probe = self._measure_span(
                    Purpose.PROBE, span._replace(after=middle), is_open, after - before
                )
            except UnusableCommitError:
                probe = {}
            if lead not in probe:
                unusable.add(middle)
                continue
            # A probe that stays open is still the best guess, and the confirmation will test it.
            # One that fits neither level has split the change, and the larger part is followed.
            shift = Shift.of(probe[lead])
            if shift.is_nearer(late, than=early):
                after, late = middle, late if shift.allows(late) else shift.value
            else:
                before, early = middle, early if shift.allows(early) else shift.value
            self._tighten_bounds(middle, probe)
        return Span(before, after, span.rows)

    def _tighten_bounds(self, middle: int, probe: Rows) -> None:
        for key, span in self._bounds.items():
            if key in probe and span.before < middle < span.after:
                whole = level_of(span.rows[key])
                if shows_most_of(probe[key], whole):
                    self._bounds[key] = span._replace(after=middle)
                elif shows_little_of(probe[key], whole):
                    self._bounds[key] = span._replace(before=middle)

    def _search_remainder(self, span: Span, suspect: _Part) -> None:
        """Measure both sides of the suspect, for as long as part of a change is unexplained."""

        def is_open(row: Row) -> bool:
            rest = rests.get(key_of(row))
            return rest is not None and (has_changed(row) or reaches(row, rest / 2))

        parts = [suspect]
        # The later side comes first, as one of its ends is still built.
        for before, after in (suspect.after, span.after), (span.before, suspect.before):
            rests = _remainders(span, parts)
            rows = {key: span.rows[key] for key in rests}
            self._bounds = _by_row(span._replace(rows=rows))
            if rests and before < after:
                side = self._measure_span(Purpose.REMAINDER, Span(before, after, rows), is_open)
                changed = {key: row for key, row in _changed(side).items() if key in rests}
                parts.append(_Part(before, after, side, changed))
                self._pending.append(Span(before, after, changed))
        self._bounds = {}
        self._result.ranges += _unexplained_ranges(span, parts)


def _remainders(span: Span, parts: list[_Part]) -> dict[RowKey, float]:
    """What the parts leave of each change, unless that is within the margin or the noise."""
    rests = {}
    for key, whole in span.rows.items():
        shares = [part.explained[key] for part in parts if key in part.explained]
        rest = level_of(whole) - math.fsum(map(level_of, shares))
        noise = math.hypot(*(Shift.of(row).uncertainty for row in (whole, *shares)))
        if not shares or abs(rest) > max(noise, math.log1p(whole.margin or 0)):
            rests[key] = rest
    return rests


def _unexplained_ranges(span: Span, parts: list[_Part]) -> Iterator[tuple[Span, Cause]]:
    """Where each change may lie that no part of the span accounts for."""
    for key, rest in _remainders(span, parts).items():
        possible = [
            part
            for part in parts
            if key not in part.explained
            and (key not in part.rows or reaches(part.rows[key], _NEARLY_ALL * rest))
        ]
        likely = [one for one in possible if key in one.rows and shows_most_of(one.rows[key], rest)]
        possible = likely or possible
        before = min((part.before for part in possible), default=span.before)
        after = max((part.after for part in possible), default=span.after)
        cause = Cause.NOISE if possible else Cause.GRADUAL
        yield Span(before, after, {key: span.rows[key]}), cause


def _middle(before: int, after: int, unusable: set[int]) -> int | None:
    """The middle of the longest untried stretch: a broken commit's neighbours are often broken."""
    tried = sorted({before, after, *(one for one in unusable if before < one < after)})
    start, end = max(pairwise(tried), key=lambda gap: gap[1] - gap[0])
    return (start + end) // 2 if end - start > 1 else None


def _changed(rows: Rows) -> Rows:
    return {key: row for key, row in rows.items() if has_changed(row)}


def _priority(row: Row) -> tuple[bool, float]:
    """Slowdowns are traced first, each time by the row that stands out most from its noise."""
    shift = Shift.of(row)
    clarity = abs(shift.value) / shift.uncertainty if shift.uncertainty else math.inf
    return row.status is Status.SLOW, clarity


def _refutes(again: Row, first: Row) -> bool:
    return again.status is not first.status and shows_little_of(again, level_of(first))


def _by_row(span: Span) -> dict[RowKey, Span]:
    return {key: span._replace(rows={key: row}) for key, row in span.rows.items()}


def _joined(ranges: Iterable[tuple[Span, Cause]]) -> list[tuple[Span, Cause]]:
    """One range for each pair of ends and cause, oldest first."""
    rows: dict[tuple[int, int, Cause], dict[RowKey, Row]] = {}
    for span, cause in ranges:
        rows.setdefault((span.before, span.after, cause), {}).update(span.rows)
    return [(Span(start, end, rows[start, end, why]), why) for start, end, why in sorted(rows)]


class Shift(NamedTuple):
    """A row's change and its interval as logarithms, which add up from commit to commit."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Row) -> "Shift":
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


def has_changed(row: Row) -> bool:
    return row.status in (Status.FAST, Status.SLOW)


def is_timed(row: Row) -> bool:
    return row.change is not None and row.change > -1 and row.status is not Status.UNKNOWN


def level_of(row: Row) -> float:
    return Shift.of(row).value


def allows_both(row: Row, one: float, other: float) -> bool:
    shift = Shift.of(row)
    return shift.allows(one) and shift.allows(other)


def shows_most_of(row: Row, change: float) -> bool:
    shift = Shift.of(row)
    return shift.is_nearer(change, than=0) and not shift.allows(0)


def shows_little_of(row: Row, change: float) -> bool:
    shift = Shift.of(row)
    return shift.is_nearer(0, than=change) and not shift.allows(change)


def reaches(row: Row, change: float) -> bool:
    """Whether the row's interval extends as far as the change, in its direction."""
    shift = Shift.of(row)
    return shift.high >= change if change > 0 else shift.low <= change
