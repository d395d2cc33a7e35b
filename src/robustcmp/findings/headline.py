"""The sentence that leads every report: the answer, then whatever else applies."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.confirmation import EVIDENT_SLOWDOWN
from robustcmp.findings.finding import Answer, Finding, Kind, Tally
from robustcmp.findings.names import Names, row_name
from robustcmp.findings.rows import judged_among, size_of_change, with_verdicts
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Unmatched
from robustcmp.support import units


class Count(NamedTuple):
    """A part of the first line, such as `3 rows slower`."""

    size: int
    noun: str
    text: str


def first_line(tally: Tally[Any], *clauses: str) -> str:
    """`Slower: a clause; another.` Empty clauses are left out."""
    return f"{tally.answer}: {_sentence(*clauses)}"


def _sentence(*clauses: str) -> str:
    return f"{'; '.join(filter(None, clauses))}."


def _listed(counts: Iterable[Count]) -> str:
    words, previous = [], None
    for size, noun, text in counts:
        if size:
            words.append(f"{f'{size:,}' if noun == previous else units.count(size, noun)} {text}")
            previous = noun
    return ", ".join(words)


class Headline:
    """The first line of a comparison."""

    def __init__(self, tally: Tally[Any], rows: Sequence[Row], names: Names) -> None:
        self._tally, self._rows, self._names = tally, rows, names

    def text(self, ignored: int, overall_change: str) -> str:
        tally, judged = self._tally, judged_among(self._rows, self._tally)
        asides = [*self._asides(), Count(ignored, "row", "ignored by policy")]
        if tally.answer is Answer.NO_CHANGE:
            # Naming one of these rows would accuse a kernel that is most likely innocent.
            by_chance = self._count(
                "SLOW or FAST, no more than chance explains",
                Kind.UNCONFIRMED_SLOWER,
                Kind.UNCONFIRMED_FASTER,
            )
            scope = f"{tally.answer} in {units.count(judged, 'state')}"
            clauses = [scope, self._reach(), _listed([by_chance]), _listed(asides)]
            return _sentence(*clauses, overall_change)
        counts = _listed([*self._changes(), *self._verdicts(), *asides])
        if tally.answer is not Answer.UNDECIDED:
            clauses = [counts, _listed(self._other_doubts()), self._blindness()]
        elif doubts := _listed([self._moved(), *self._other_doubts()]):
            # The counts include the rows in doubt.
            clauses = [doubts, self._blindness(), f"in all, {counts}"]
        else:
            clauses = [self._blindness(), counts or "no rows"]
        if counts and not judged:
            clauses.append("nothing could be judged")
        return first_line(tally, *clauses, overall_change)

    def _changes(self) -> Iterator[Count]:
        """In the order of the answers, so that the first count is the one that gave its words."""
        members = self._tally.members
        broken = self._tally.rows(Kind.BROKEN)
        verb = "throws" if len(broken) == 1 else "throw"
        yield Count(len(broken), "row", f"now {verb}{self._first(broken)}")
        yield Count(len(members(Kind.BROKEN)) - len(broken), "new program", "failed")
        worst = self._extreme("worst", self._tally.of(Kind.SLOWER))
        yield self._count(f"slower{worst}", Kind.SLOWER)
        yield self._count("slower but accepted", Kind.ACCEPTED)
        yield self._count("with more memory", Kind.MEMORY)
        yield Count(self._tally.count(Kind.UNREAD), "file", "not compared")
        yield from _of_programs_and_states(members(Kind.MISSING), "only on the reference side")
        lost = [row for row in members(Kind.UNTIMED) if row.reason != Reason.TIMER_CHANGED]
        yield Count(len(lost), "row", f"no longer timed{self._first(lost)}")
        yield Count(len(members(Kind.UNTIMED)) - len(lost), "row", "timed with different timers")
        yield from _of_programs_and_states(members(Kind.ACCEPTED_LOSS), "missing, as allowed")
        best = self._extreme("best", self._tally.of(Kind.FASTER))
        yield self._count(f"faster{best}", Kind.FASTER)

    def _verdicts(self) -> Iterator[Count]:
        # Beside another answer, a slowdown in doubt is named where its row is counted.
        is_named = self._tally.answer is not Answer.UNDECIDED
        slower = [row for one in self._moves(1) if not one.is_whole_suite for row in one.rows]

        def count(text: str, kind: Kind) -> Count:
            own = set(map(id, self._tally.members(kind))) if is_named and slower else ()
            rows = [row for row in slower if id(row) in own]
            return self._count(text + self._most_moved("worst", rows), kind)

        yield count("slower but unconfirmed", Kind.UNCONFIRMED_SLOWER)
        yield self._count("faster but unconfirmed", Kind.UNCONFIRMED_FASTER)
        words = "the same in time" if self._tally.of(Kind.MEMORY) else "the same"
        both = count("undecided", Kind.AMBIGUOUS), self._count(words, Kind.SAME)
        yield from sorted(both, key=lambda one: -one.size)

    def _asides(self) -> Iterator[Count]:
        yield self._count("perhaps slower but accepted", Kind.ACCEPTED_UNCONFIRMED)
        yield self._count("with more memory but accepted", Kind.ACCEPTED_MEMORY)
        yield self._count("with less memory", Kind.LESS_MEMORY)
        yield self._count("judged by memory alone", Kind.MEMORY_ONLY)
        yield self._count("not timed", Kind.NEVER_TIMED)
        yield Count(self._tally.count(Kind.DROPPED), "state", "dropped that had no time")
        added = self._tally.members(Kind.ADDED)
        yield from _of_programs_and_states(added, "only on the compare side")

    def _moves(self, sign: int) -> list[Finding[Any]]:
        """The findings of rows that moved in this direction, and need another look."""
        return [one for one in self._tally.of(Kind.UNDECIDED) if sign * (one.max_change or 0) > 0]

    def _moved(self) -> Count:
        slower, faster = self._moves(1), self._moves(-1)
        size = Tally(slower + faster).count(Kind.UNDECIDED)
        extreme = self._extreme("worst", slower) or self._extreme("largest", faster)
        return Count(size, "row", f"{'needs' if size == 1 else 'need'} another look{extreme}")

    def _other_doubts(self) -> Iterator[Count]:
        shapes = Tally(one for one in self._tally.findings if one.max_change is None)
        reshaped = shapes.rows(Kind.UNDECIDED)
        yield Count(len(reshaped), "row", f"changed in shape{self._first(reshaped)}")
        yield self._count("undecided in memory", Kind.AMBIGUOUS_MEMORY)

    def _blindness(self) -> str:
        if not (blind := self._tally.rows(Kind.BLIND)):
            return ""
        share = f"{len(blind):,} of {units.count(len(with_verdicts(self._rows)), 'state')}"
        if not any(row.detectable_change for row in blind):
            return f"no verdict on {share}"
        return f"a slowdown of {EVIDENT_SLOWDOWN:.0%} could go unseen in {share}"

    def _reach(self) -> str:
        """What the comparison could have seen. The sizes are rounded up, so that it stays true."""
        sizes = sorted(row.detectable_change or math.inf for row in with_verdicts(self._rows))
        if not sizes or (half := sizes[(len(sizes) - 1) // 2]) == math.inf:
            return ""
        in_half = f"{math.ceil(100 * half):,}% would show"
        if (most := sizes[math.ceil(0.9 * len(sizes)) - 1]) == math.inf:
            return f"{in_half} in half of them"
        share = "nine of ten" if len(sizes) >= 10 else "each"
        if math.ceil(100 * most) == math.ceil(100 * half):
            return in_half if len(sizes) == 1 else f"{in_half} in {share}"
        return f"{in_half} in half of them, and {math.ceil(100 * most):,}% in {share}"

    def _count(self, text: str, *kinds: Kind) -> Count:
        return Count(self._tally.count(*kinds), "row", text)

    def _extreme(self, title: str, findings: Sequence[Finding[Any]]) -> str:
        """The row that moved most, unless all that moved is the suite as a whole."""
        rows = [row for finding in findings if not finding.is_whole_suite for row in finding.rows]
        return self._most_moved(title, rows) or (" (across the whole suite)" if findings else "")

    def _most_moved(self, title: str, rows: Sequence[Row]) -> str:
        if not rows:
            return ""
        row = max(rows, key=size_of_change)
        change = "at least " * row.is_bounded + units.change_in_words(row.change or 0)
        name = row_name(row, self._rows, self._names)
        return f" ({title}: {name}, {change})" if name else f" ({title}: {change})"

    def _first(self, rows: Sequence[Row]) -> str:
        name = row_name(rows[0], self._rows, self._names) if rows else ""
        return f" ({'first: ' if len(rows) > 1 else ''}{name})" if name else ""


def _of_programs_and_states(members: Sequence[Row | Unmatched], text: str) -> Iterator[Count]:
    programs = sum(isinstance(one, Unmatched) and one.is_program for one in members)
    yield Count(programs, "program", text)
    yield Count(len(members) - programs, "state", text)
