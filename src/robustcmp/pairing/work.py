"""Whether the two sides of each pair say that they did the same work."""

import math
from collections.abc import Iterable, Iterator

from robustcmp.pairing.states import Pair
from robustcmp.support import units

# The amounts are derived from rates and times, which a result may hold only as averages.
_TOLERANCE = 0.02


def work_warnings(file: str, pairs: Iterable[Pair]) -> Iterator[str]:
    """One warning for a file, as the same time for half the work is not the same speed."""
    found = []
    for pair in pairs:
        ref, cmp = pair.ref[0].state, pair.cmp[0].state
        amounts = ("elements", ref.elements, cmp.elements), ("bytes", ref.bytes, cmp.bytes)
        differences = [
            f"{before:,.0f} against {after:,.0f} {noun}"
            for noun, before, after in amounts
            if before and after and not math.isclose(before, after, rel_tol=_TOLERANCE)
        ]
        if differences:
            found.append(f"{cmp.title}: {' and '.join(differences)}")
    if found:
        yield (
            f"{file}: the sides declare different amounts of work in "
            f"{units.count(len(found), 'state')}, so equal times are not equal speeds ({found[0]})"
        )
