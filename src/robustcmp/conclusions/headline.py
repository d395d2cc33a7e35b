"""The sentence that leads every report."""

import math
from collections.abc import Sequence

from robustcmp.conclusions.urgency import urgency
from robustcmp.model.naming import axes_caption
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Row, Status, Unmatched
from robustcmp.support import units
from robustcmp.support.escaping import shorten

_NOTABLE_CLOCK_CHANGE = 0.1


def headline(
    rows: Sequence[Row],
    unmatched: Sequence[Unmatched],
    errors: Sequence[str],
    typical: float | None,
) -> str:
    by_status = {status: [r for r in rows if r.status is status] for status in Status}
    slow, fast = by_status[Status.SLOW], by_status[Status.FAST]
    same, undecided = by_status[Status.SAME], by_status[Status.AMBG]
    parts = []
    if slow:
        parts.append(f"slower (worst: {_describe(max(slow, key=_change))})")
    if fast:
        parts.append(f"faster (best: {_describe(min(fast, key=_change))})")
    sizes = [len(changed) for changed in (slow, fast) if changed]
    others = [
        (len(same), "the same"),
        (len(undecided), f"undecided{_bound(undecided)}"),
        (len(by_status[Status.UNKNOWN]), "not timed"),
        (len(unmatched), "on one side only"),
    ]
    tallies = [*zip(sizes, parts, strict=True), *(tally for tally in others if tally[0])]
    words = [
        f"{f'{size:,}' if index else units.count(size, 'row')} {text}"
        for index, (size, text) in enumerate(tallies)
    ]
    if errors:
        words.append(f"{units.count(len(errors), 'file')} not compared")
    sentence = f"{_answer(errors, by_status)}: {', '.join(words) or 'no rows'}"
    if typical is not None:
        sentence += f"; geometric mean change {units.change_in_words(typical)}"
    return sentence + "."


def _answer(errors: Sequence[str], by_status: dict[Status, list[Row]]) -> str:
    if by_status[Status.SLOW]:
        return "Slower and faster" if by_status[Status.FAST] else "Slower"
    if errors:
        return "Incomplete"
    if by_status[Status.FAST]:
        return "Faster"
    undecided = by_status[Status.AMBG]
    if any(map(_stands_out, undecided)):
        return "Undecided"
    if any(row.reason == Reason.SHAPE_CHANGED for row in undecided):
        return "No shift found, but a distribution changed shape"
    if len(undecided) > len(by_status[Status.SAME]):
        return "Undecided"
    return "No change found" if by_status[Status.SAME] else "Nothing could be judged"


def _stands_out(row: Row) -> bool:
    """Whether an undecided row moved too far to pass over."""
    if row.reason == Reason.CLOCK_CHANGED:  # the change is real, whatever its cause
        return abs(_change(row)) > _NOTABLE_CLOCK_CHANGE
    return units.is_large(_change(row))


def _change(row: Row) -> float:
    return row.change or 0.0


def _describe(row: Row) -> str:
    title = shorten(f"{row.benchmark} {axes_caption(row)}".strip(), 80)
    return f"{title}, {units.change_in_words(_change(row))}".removeprefix(", ")


def _bound(undecided: list[Row]) -> str:
    """How far the undecided rows' estimates go: what a reviewer risks by ignoring them."""
    if not undecided:
        return ""
    if notable := list(filter(_stands_out, undecided)):
        return f" (largest: {_describe(min(notable, key=urgency))})"
    largest = math.ceil(100 * max(abs(_change(row)) for row in undecided))
    return f" ({'' if len(undecided) == 1 else 'all '}measured within ±{max(largest, 1)}%)"
