"""Which open rows the next round is spent on, when the budget may not cover them all."""

from collections.abc import Sequence

from robustcmp.model.rows import Status
from robustcmp.run.program_ledger import OpenRow


def choose(rows: Sequence[OpenRow], seconds: float) -> list[OpenRow]:
    """The rows that `seconds` can be expected to settle, most rewarding first.

    Rerunning every open row would spend most of a small budget on slow and noisy rows, and leave
    them open all the same. A row that is passed over is considered again for the next round.
    """
    chosen: list[OpenRow] = []
    promised = 0.0  # to the chosen rows, over all the rounds that they are expected to need
    for row in sorted(rows, key=_rank):
        if promised + row.seconds <= seconds:
            chosen.append(row)
            promised += row.seconds * row.rounds_needed
    return chosen


def _rank(candidate: OpenRow) -> tuple[bool, float]:
    """Confirming a FAST or SLOW row matters more than one more SAME."""
    is_alarm = candidate.row.status in (Status.FAST, Status.SLOW)
    return not is_alarm, candidate.seconds * candidate.rounds_needed
