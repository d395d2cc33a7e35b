"""Whether the two sides of each pair say that they did the same work."""

import math
from collections.abc import Iterable, Iterator

from robustcmp.compare.pairing.states import Pair
from robustcmp.model.measurements import DECLARED, State
from robustcmp.support import units

# Elements and bytes are derived from a rate and a time, which some tools give only as averages.
_TOLERANCE = 0.02
_ROUNDING = 1e-12


def work_warnings(file: str, pairs: Iterable[Pair]) -> Iterator[str]:
    """One warning for a file, as the same time for half the work is not the same speed."""
    found = [
        f"{pair.cmp[0].state.title}: {' and '.join(differences)}"
        for pair in pairs
        if (differences := _differences(pair.ref[0].state, pair.cmp[0].state))
    ]
    if found:
        yield (
            f"{file}: the sides declare different amounts of work in "
            f"{units.count(len(found), 'state')}, so equal times are not equal speeds ({found[0]})"
        )


def _differences(ref: State, cmp: State) -> list[str]:
    derived = ("elements", ref.elements, cmp.elements), ("bytes", ref.bytes, cmp.bytes)
    found = [
        (noun, before, after)
        for noun, before, after in derived
        if before and after and not math.isclose(before, after, rel_tol=_TOLERANCE)
        if _is_sound(ref, before) and _is_sound(cmp, after)
    ]
    if not found and cmp.metrics:
        stated = {one.name: one.value for one in ref.metrics if one.unit == DECLARED}
        found = [
            (one.name, stated[one.name], one.value)
            for one in cmp.metrics
            if stated.get(one.name, one.value) != one.value
        ]
    return [f"{before:,.0f} against {after:,.0f} {noun}" for noun, before, after in found]


def _is_sound(state: State, amount: float) -> bool:
    """A rate gives a whole amount with the time that it was derived from, unless it is averaged."""
    return state.is_averaged or math.isclose(amount, round(amount), rel_tol=_ROUNDING)
