"""The order in which rows deserve a reviewer's attention."""

from math import log

from robustcmp.model.rows import Row, Status

_RANKS = {
    status: rank
    for rank, status in enumerate(
        (Status.SLOW, Status.FAST, Status.AMBG, Status.UNKNOWN, Status.SAME)
    )
}


def urgency(row: Row) -> tuple[int, float]:
    """A sort key: regressions worst first, then improvements best first, and so on."""
    return _RANKS[row.status], -size_of_change(row)


def size_of_change(row: Row) -> float:
    """On a scale where halving and doubling are equal."""
    return abs(log(row.cmp_time) - log(row.ref_time)) if row.ref_time and row.cmp_time else 0
