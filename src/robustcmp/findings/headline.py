"""The sentence that leads every report: the answer, then whatever else applies."""

from collections.abc import Iterator, Sequence

from robustcmp.findings.names import row_name
from robustcmp.findings.tally import Tally, has_new_shape, moved_far, rows_among
from robustcmp.findings.typical import typical_change
from robustcmp.findings.urgency import size_of_change
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.support import units

_Part = tuple[int, str, str]  # how many, of what, and what happened to them


def headline(tally: Tally, ignored: int, geometric_mean: float | None) -> str:
    words, previous = [], None
    for size, noun, text in (*_parts(tally), (ignored, "row", "ignored by policy")):
        if size:
            words.append(f"{f'{size:,}' if noun == previous else units.count(size, noun)} {text}")
            previous = noun
    clauses = [", ".join(words) or "no rows"]
    if words and not tally.judged:
        clauses.append("nothing could be judged")
    if typical := typical_change(tally.rows):
        clauses.append(f"typical change {units.change_with_interval(*typical)}")
    elif geometric_mean is not None:
        clauses.append(f"geometric mean change {units.change_in_words(geometric_mean)}")
    return f"{tally.answer}: {'; '.join(clauses)}."


def _parts(tally: Tally) -> Iterator[_Part]:
    """In the order of the answers, so that the first part is the one that gave its words."""

    def extreme(title: str, rows: Sequence[Row]) -> str:
        if not rows:
            return ""
        row = max(rows, key=size_of_change)
        name = row_name(row, tally.rows, tally.names)
        change = units.change_in_words(row.change or 0)
        return f" ({title}: {f'{name}, ' if name else ''}{change})"

    def first(rows: Sequence[Row]) -> str:
        name = row_name(rows[0], tally.rows, tally.names) if rows else ""
        return f" ({'first: ' if len(rows) > 1 else ''}{name})" if name else ""

    verb = "throws" if len(tally.broken) == 1 else "throw"
    yield len(tally.broken), "row", f"now {verb}{first(tally.broken)}"
    slower = [row for row in tally.slower if not row.accepted]
    yield len(slower), "row", f"slower{extreme('worst', slower)}"
    yield len(tally.slower) - len(slower), "row", "slower but accepted"
    yield rows_among(tally.grown), "row", "with more memory"
    yield len(tally.errors), "file", "not compared"
    yield from _one_sided(tally.gone, "reference")
    lost = [row for row in tally.lost if row.reason != Reason.TIMER_CHANGED]
    yield len(lost), "row", f"no longer timed{first(lost)}"
    yield len(tally.lost) - len(lost), "row", "timed with different timers"
    yield len(tally.faster), "row", f"faster{extreme('best', tally.faster)}"
    for status, word in (Status.SLOW, "slower"), (Status.FAST, "faster"):
        rows = [row for row in tally.unconfirmed if row.status is status]
        is_news = not (tally.slower if status is Status.SLOW else tally.faster)
        yield len(rows), "row", f"{word} but unconfirmed{extreme('largest', rows) * is_news}"
    reshaped = list(filter(has_new_shape, tally.undecided))
    yield len(reshaped), "row", f"changed in shape{first(reshaped)}"
    undecided = [row for row in tally.undecided if not has_new_shape(row)]
    moved = list(filter(moved_far, undecided))
    far = extreme("worst", [r for r in moved if (r.change or 0) > 0]) or extreme("largest", moved)
    same = len(tally.same), "row", "the same in time" if tally.grown else "the same"
    open_rows = len(undecided), "row", f"undecided{far}"
    yield from (open_rows, same) if far or len(undecided) >= len(tally.same) else (same, open_rows)
    yield len(tally.excused), "row", "perhaps slower but accepted"
    yield rows_among(tally.undecided_memory), "row", "undecided in memory"
    yield rows_among(tally.shrunk), "row", "with less memory"
    yield len(tally.memory_only), "row", "judged by memory alone"
    yield len(tally.untimed), "row", "not timed"
    yield tally.gone_untimed, "state", "dropped that had no time"
    yield from _one_sided(tally.new, "compare")


def _one_sided(entries: Sequence[Unmatched], side: str) -> Iterator[_Part]:
    programs = sum(not entry.benchmark and not entry.state for entry in entries)
    yield programs, "program", f"only on the {side} side"
    yield len(entries) - programs, "state", f"only on the {side} side"
