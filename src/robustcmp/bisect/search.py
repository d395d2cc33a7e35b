"""Which commits to measure, and what the answers add up to. It knows neither git nor processes.

Commits are numbered from 0, the good end. The search follows one row at a time to the pair of
neighbours between which it moves most, and measures that pair afresh. Whatever the pair does not
explain is looked for on either side of it, so a second culprit and a wrong turn are found alike.
A culprit's loss may have been mended, and brought back by another commit, so a few later commits
are checked too. Two changes that cancel are not named.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from itertools import combinations, pairwise
from typing import NamedTuple, TypeAlias

from robustcmp.bisect.bisection import Cause, RowKey, key_of
from robustcmp.model.rows import Row, Status
from robustcmp.support.process import OutOfTimeError

# One disturbed round could send the search the wrong way, and a round costs less than a build.
_LEAST_ROUNDS = 2
# A part of a span that may hold this share of a change is given as its range.
_NEARLY_ALL = 0.8
# After a culprit, fewer than this share of all commits go unmeasured in a row. Halving leaves at
# most one longer stretch, so this costs half a build on average.
_LONGEST_UNMEASURED = 0.25

Rows: TypeAlias = Mapping[RowKey, Row]


class Purpose(StrEnum):
    """Why two commits are measured against each other."""

    ENDS = "ends"  # Every row is measured between the good and the bad end.
    REPEAT = "repeat"  # The changed rows run again, so that no build is spent on a false alarm.
    PROBE = "probe"  # A commit within a span is measured against the span's start.
    CONFIRM = "confirm"  # Every row is measured between a suspect and its parent.
    REMAINDER = "remainder"  # The unexplained rows are measured on one side of a suspect.
    REVERT = "revert"  # A later commit is measured, as a culprit's change may be gone there.


class Step(NamedTuple):
    """A request to measure `cmp` against `ref`, in rounds."""

    purpose: Purpose
    ref: int
    cmp: int
    rows: Rows  # The search follows these.
    is_open: Callable[[Row], bool]  # It says whether a row needs another round.
    suspects: int = 0  # For a probe, so many commits may still hold the change.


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
    # These changed between the ends, but not when they were run again.
    unrepeated: Rows = field(default_factory=dict)
    culprits: list[Span] = field(default_factory=list)
    ranges: list[tuple[Span, Cause]] = field(default_factory=list)
    # Each pair is a change and the revert of it.
    undone: list[tuple[Span, Span]] = field(default_factory=list)
    is_finished: bool = True


Measure: TypeAlias = Callable[[Step], Iterable[Row]]
# Given the two ends of a change, it finds the later commits whose diffs take it back.
Reverts: TypeAlias = Callable[[int, int], Collection[int]]


def search(last: int, measure: Measure, reverts: Reverts = lambda *_: ()) -> SearchResult:
    """Trace the changes between commits 0 and `last`. The same answers give the same steps."""
    return _Search(last, measure, reverts).run()


class _Segment(NamedTuple):
    """A part of a span, such as a suspect or one side of it, as it was measured."""

    before: int
    after: int
    rows: Rows
    explained: Rows  # A culprit or a further search accounts for the change in these.


class _Search:
    def __init__(self, last: int, measure: Measure, reverts: Reverts) -> None:
        self._last = last
        self._measure = measure
        self._reverts = cache(reverts)
        # The key is the two ends of a change.
        self._confirmed: dict[tuple[int, int], dict[RowKey, Row]] = {}
        self._checked: set[tuple[int, int]] = set()  # Each is a change's end and a checkpoint.
        # The key is the row that led the probe.
        self._probed: dict[RowKey, set[int]] = defaultdict(set)
        self._result = SearchResult()
        self._pending: list[Span] = []
        # If the budget ends the search, this says where the current rows are known to have changed.
        self._bounds: dict[RowKey, Span] = {}

    def run(self) -> SearchResult:
        result = self._result
        try:
            self._pending.append(self._ends())
            while self._pending or self._find_revert():
                span = self._pending.pop()
                if span.rows:
                    self._explain(span)
        except OutOfTimeError:
            result.is_finished = False
            unfinished = (*self._bounds.values(), *self._pending)
            result.ranges += [(span, Cause.BUDGET) for span in unfinished if span.rows]
        lasting, result.undone = self._cancel()
        result.culprits = [span for span in lasting if span.after - span.before == 1]
        result.ranges += [(span, Cause.SKIPPED) for span in lasting if span.after - span.before > 1]
        result.ranges = _joined(result.ranges)
        return result

    def _measure_span(
        self, purpose: Purpose, span: Span, is_open: Callable[[Row], bool], suspects: int = 0
    ) -> Rows:
        def needs_another_round(row: Row) -> bool:
            is_followed = key_of(row) in span.rows
            if not is_timed(row):
                return is_followed or purpose is Purpose.ENDS
            return (is_followed and row.cmp.runs < _LEAST_ROUNDS) or is_open(row)

        step = Step(purpose, span.before, span.after, span.rows, needs_another_round, suspects)
        return {key_of(row): row for row in self._measure(step) if is_timed(row)}

    def _ends(self) -> Span:
        result, last = self._result, self._last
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
            self._confirmed.setdefault((suspect.before, suspect.after), {}).update(explained)
        self._search_remainder(span, [_Segment(suspect.before, suspect.after, check, explained)])

    def _narrow(self, span: Span) -> Span:
        """Halve the span until only unusable commits, if any, lie between its ends."""
        lead = max(span.rows, key=lambda key: _priority(span.rows[key]))
        before, after = span.before, span.after
        # These are the lead row's levels at the two ends.
        early, late = 0.0, level_of(span.rows[lead])
        unusable: set[int] = set()

        def is_open(row: Row) -> bool:
            return key_of(row) == lead and allows_both(row, early, late)

        while (middle := _middle(before, after, unusable)) is not None:
            self._probed[lead].add(middle)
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
            measured = LogChange.of(probe[lead])
            if measured.is_nearer(late, than=early):
                after, late = middle, late if measured.allows(late) else measured.value
            else:
                before, early = middle, early if measured.allows(early) else measured.value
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

    def _search_remainder(self, span: Span, parts: list[_Segment]) -> None:
        """Measure the gaps between the parts, for as long as some of a change is unexplained."""

        def is_open(row: Row) -> bool:
            rest = rests.get(key_of(row))
            return rest is not None and (has_changed(row) or reaches(row, rest / 2))

        inner = sorted(end for part in parts for end in (part.before, part.after))
        ends = [span.before, *inner, span.after]
        # The later side comes first, as one of its ends is still built.
        for before, after in reversed([*zip(ends[::2], ends[1::2], strict=True)]):
            rests = _remainders(span, parts)
            rows = {key: span.rows[key] for key in rests}
            self._bounds = _by_row(span._replace(rows=rows))
            if rests and before < after:
                side = self._measure_span(Purpose.REMAINDER, Span(before, after, rows), is_open)
                changed = {key: row for key, row in _changed(side).items() if key in rests}
                parts.append(_Segment(before, after, side, changed))
                self._pending.append(Span(before, after, changed))
        self._bounds = {}
        self._result.ranges += _unexplained_ranges(span, parts)

    def _find_revert(self) -> bool:
        """Measure checkpoints until one shows a change, and leave spans to search for it."""
        for change in self._cancel()[0]:
            for point in self._checkpoints(change):
                if (change.after, point) not in self._checked:
                    self._checked.add((change.after, point))
                    with suppress(UnusableCommitError):
                        self._check(change.rows, point)
                if self._pending:
                    return True
        return False

    def _checkpoints(self, change: Span) -> Iterator[int]:
        """The later commits at which to check that the change is still there.

        Only measuring every commit could prove that. The diffs suggest each likely revert and its
        parent. Other code may mend a loss too, so no long stretch is left unmeasured.
        """
        reverts = self._reverts(change.before, change.after)
        suggested = [point for revert in reverts for point in (revert, revert - 1)]
        yield from suggested
        measured = set(suggested).union(*(self._probed[key] for key in change.rows))
        while True:
            start, end = _longest_gap(change.after, self._last, measured)
            if end - start - 1 < _LONGEST_UNMEASURED * self._last:
                return
            measured.add(middle := (start + end) // 2)
            yield middle

    def _check(self, rows: Rows, point: int) -> None:
        """Measure the point against the last commit before it that is known to move the rows."""

        def is_open(row: Row) -> bool:
            own = rows.get(key_of(row))
            return bool(own and (has_changed(row) or allows_both(row, 0, -level_of(own))))

        known = [
            _Segment(*ends, own, own) for ends, own in self._confirmed.items() if own.keys() & rows
        ]
        if any(part.before <= point <= part.after for part in known):
            return
        start = max(part.after for part in known if part.after < point)
        found = self._measure_span(Purpose.REVERT, Span(start, point, rows), is_open)
        if changed := {key: row for key, row in _changed(found).items() if key in rows}:
            self._pending.append(Span(start, point, changed))
            whole = Span(0, self._last, {key: self._result.followed[key] for key in changed})
            self._search_remainder(whole, [*known, _Segment(start, point, found, changed)])

    def _cancel(self) -> tuple[list[Span], list[tuple[Span, Span]]]:
        """The changes that last, oldest first; and the pairs in which one undoes the other."""
        left = {ends: dict(self._confirmed[ends]) for ends in sorted(self._confirmed)}
        # Each commit cancels an earlier change before a later commit can cancel it. If several
        # earlier changes are equally large, the diffs say which of them it reverted.
        pairs = sorted(
            combinations(left, 2), key=lambda two: (two[1], two[1][1] not in self._reverts(*two[0]))
        )
        undone = []
        for first, second in pairs:
            rows, later = left[first], left[second]
            if keys := [key for key in rows if key in later and _cancels(rows[key], later[key])]:
                change, revert = ({key: own.pop(key) for key in keys} for own in (rows, later))
                undone.append((Span(*first, change), Span(*second, revert)))
        return [Span(*ends, rows) for ends, rows in left.items() if rows], undone


def _remainders(span: Span, parts: list[_Segment]) -> dict[RowKey, float]:
    """What the parts leave of each change, unless that is within the margin or the noise."""
    rests = {}
    for key, whole in span.rows.items():
        shares = [part.explained[key] for part in parts if key in part.explained]
        rest = level_of(whole) - math.fsum(map(level_of, shares))
        if not shares or _is_more_than_noise(rest, [whole, *shares]):
            rests[key] = rest
    return rests


def _is_more_than_noise(level: float, rows: Sequence[Row]) -> bool:
    """`level` is a sum or a difference of these rows' levels."""
    noise = math.hypot(*(LogChange.of(row).uncertainty for row in rows))
    return abs(level) > max(noise, math.log1p(rows[0].margin or 0))


def _cancels(one: Row, other: Row) -> bool:
    levels = level_of(one), level_of(other)
    return math.prod(levels) < 0 and not _is_more_than_noise(sum(levels), [one, other])


def _unexplained_ranges(span: Span, parts: list[_Segment]) -> Iterator[tuple[Span, Cause]]:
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
    start, end = _longest_gap(before, after, unusable)
    return (start + end) // 2 if end - start > 1 else None


def _longest_gap(before: int, after: int, tried: set[int]) -> tuple[int, int]:
    points = [before, *sorted(one for one in tried if before < one < after), after]
    return max(pairwise(points), key=lambda gap: gap[1] - gap[0])


def _changed(rows: Rows) -> Rows:
    return {key: row for key, row in rows.items() if has_changed(row)}


def _priority(row: Row) -> tuple[bool, float]:
    """Slowdowns are traced first, each time by the row that stands out most from its noise."""
    measured = LogChange.of(row)
    clarity = abs(measured.value) / measured.uncertainty if measured.uncertainty else math.inf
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


class LogChange(NamedTuple):
    """A row's change and its interval as logarithms, which add up from commit to commit."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Row) -> "LogChange":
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
    return LogChange.of(row).value


def allows_both(row: Row, one: float, other: float) -> bool:
    measured = LogChange.of(row)
    return measured.allows(one) and measured.allows(other)


def shows_most_of(row: Row, change: float) -> bool:
    measured = LogChange.of(row)
    return measured.is_nearer(change, than=0) and not measured.allows(0)


def shows_little_of(row: Row, change: float) -> bool:
    measured = LogChange.of(row)
    return measured.is_nearer(0, than=change) and not measured.allows(change)


def reaches(row: Row, change: float) -> bool:
    """Whether the row's interval extends as far as the change, in its direction."""
    measured = LogChange.of(row)
    return measured.high >= change if change > 0 else measured.low <= change
