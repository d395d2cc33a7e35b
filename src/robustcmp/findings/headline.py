"""The sentence that leads every report: the answer, then whatever else applies."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from robustcmp.findings.finding import Kind, Tally
from robustcmp.findings.names import Names, row_name
from robustcmp.findings.rows import has_new_shape, judged_among, moved_far, size_of_change
from robustcmp.findings.typical import typical_change
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Unmatched
from robustcmp.support import units


class Count(NamedTuple):
    """A part of the first line, such as `3 rows slower`."""

    size: int
    noun: str
    text: str


def first_line(tally: Tally[Any], counts: Iterable[Count], *clauses: str) -> str:
    """`Slower: 2 rows slower, 1 undecided; a clause.` Whatever is zero or empty is left out."""
    words, previous = [], None
    for size, noun, text in counts:
        if size:
            words.append(f"{f'{size:,}' if noun == previous else units.count(size, noun)} {text}")
            previous = noun
    return f"{tally.answer}: {'; '.join(filter(None, (', '.join(words), *clauses)))}."


def comparison_headline(
    tally: Tally[Any], rows: Sequence[Row], names: Names, ignored: int, mean_change: float | None
) -> str:
    counts = [*_counts(tally, rows, names), Count(ignored, "row", "ignored by policy")]
    clauses = []
    if not any(count.size for count in counts):
        clauses.append("no rows")
    elif not judged_among(rows, tally):
        clauses.append("nothing could be judged")
    if typical := typical_change(rows):
        clauses.append(f"typical change {units.change_with_interval(*typical)}")
    elif mean_change is not None:
        clauses.append(f"geometric mean change {units.change_in_words(mean_change)}")
    return first_line(tally, counts, *clauses)


def _counts(tally: Tally[Any], rows: Sequence[Row], names: Names) -> Iterator[Count]:
    """In the order of the answers, so that the first count is the one that gave its words."""
    order = {id(row): index for index, row in enumerate(rows)}

    def members(kind: Kind) -> list[Row]:
        return sorted(tally.members(kind), key=lambda row: order[id(row)])

    def count(kind: Kind, text: str, noun: str = "row") -> Count:
        return Count(tally.count(kind), noun, text)

    def extreme(title: str, among: Sequence[Row]) -> str:
        if not among:
            return ""
        row = max(among, key=size_of_change)
        name, change = row_name(row, rows, names), units.change_in_words(row.change or 0)
        return f" ({title}: {f'{name}, ' if name else ''}{change})"

    def first(among: Sequence[Row]) -> str:
        name = row_name(among[0], rows, names) if among else ""
        return f" ({'first: ' if len(among) > 1 else ''}{name})" if name else ""

    broken = members(Kind.BROKEN)
    yield count(Kind.BROKEN, f"now {'throws' if len(broken) == 1 else 'throw'}{first(broken)}")
    yield count(Kind.SLOWER, f"slower{extreme('worst', members(Kind.SLOWER))}")
    yield count(Kind.ACCEPTED, "slower but accepted")
    yield count(Kind.MEMORY, "with more memory")
    yield count(Kind.UNREAD, "not compared", "file")
    yield from _one_sided(tally.members(Kind.MISSING), "reference")
    lost = [row for row in members(Kind.UNTIMED) if row.reason != Reason.TIMER_CHANGED]
    yield Count(len(lost), "row", f"no longer timed{first(lost)}")
    yield Count(tally.count(Kind.UNTIMED) - len(lost), "row", "timed with different timers")
    yield count(Kind.FASTER, f"faster{extreme('best', members(Kind.FASTER))}")
    for kind, word, confirmed in (
        (Kind.UNCONFIRMED_SLOWER, "slower", tally.of(Kind.SLOWER, Kind.ACCEPTED)),
        (Kind.UNCONFIRMED_FASTER, "faster", tally.of(Kind.FASTER)),
    ):
        largest = "" if confirmed else extreme("largest", members(kind))
        yield count(kind, f"{word} but unconfirmed{largest}")
    reshaped = list(filter(has_new_shape, members(Kind.AMBIGUOUS)))
    yield Count(len(reshaped), "row", f"changed in shape{first(reshaped)}")
    undecided = [row for row in members(Kind.AMBIGUOUS) if not has_new_shape(row)]
    moved = list(filter(moved_far, undecided))
    far = extreme("worst", [r for r in moved if (r.change or 0) > 0]) or extreme("largest", moved)
    same = count(Kind.SAME, "the same in time" if tally.of(Kind.MEMORY) else "the same")
    open_rows = Count(len(undecided), "row", f"undecided{far}")
    yield from (open_rows, same) if far or len(undecided) >= same.size else (same, open_rows)
    yield count(Kind.ACCEPTED_UNCONFIRMED, "perhaps slower but accepted")
    yield count(Kind.AMBIGUOUS_MEMORY, "undecided in memory")
    yield count(Kind.LESS_MEMORY, "with less memory")
    yield count(Kind.MEMORY_ONLY, "judged by memory alone")
    yield count(Kind.NEVER_TIMED, "not timed")
    yield count(Kind.DROPPED, "dropped that had no time", "state")
    yield from _one_sided(tally.members(Kind.ADDED), "compare")


def _one_sided(entries: Sequence[Unmatched], side: str) -> Iterator[Count]:
    programs = sum(not entry.benchmark and not entry.state for entry in entries)
    yield Count(programs, "program", f"only on the {side} side")
    yield Count(len(entries) - programs, "state", f"only on the {side} side")
