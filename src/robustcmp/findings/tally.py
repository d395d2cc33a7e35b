"""A report's rows, sorted by what each means for the answer."""

import math
from collections.abc import Sequence
from enum import StrEnum

from robustcmp.findings.memory import MemoryChange, grown, is_judged, memory_changes, shrunk
from robustcmp.findings.names import Names
from robustcmp.findings.urgency import size_of_change
from robustcmp.model.reasons import Fault, Reason
from robustcmp.model.rows import Row, Status, Unmatched

_WELL_BEYOND = 4  # margins
_USUAL_MARGIN = 0.02  # for rules that have none


class Answer(StrEnum):
    """The first words of every output: the first of these that applies."""

    BROKEN = "Broken"
    SLOWER_AND_FASTER = "Slower and faster"
    SLOWER = "Slower"
    MORE_MEMORY = "More memory"
    INCOMPLETE = "Incomplete"
    FASTER = "Faster"
    UNDECIDED = "Undecided"
    NO_CHANGE = "No change found"


class Tally:
    """Each row is in exactly one of the lists of rows, and perhaps also in those about memory."""

    def __init__(
        self,
        rows: Sequence[Row],
        unmatched: Sequence[Unmatched],
        errors: Sequence[str],
        *,
        can_confirm: bool,
    ) -> None:
        self.rows, self.errors = rows, errors
        places = {(row.file, row.benchmark) for row in rows}
        self.names = Names(places | {(entry.file, entry.benchmark) for entry in unmatched})
        self.gone = [entry for entry in unmatched if entry.side == "ref" and entry.timed]
        self.new = [entry for entry in unmatched if entry.side != "ref"]
        self.gone_untimed = len(unmatched) - len(self.gone) - len(self.new)
        self.broken: list[Row] = []
        self.slower: list[Row] = []
        self.faster: list[Row] = []
        self.unconfirmed: list[Row] = []
        self.undecided: list[Row] = []
        self.excused: list[Row] = []  # perhaps slower, by no more than a policy accepts
        self.same: list[Row] = []
        self.lost: list[Row] = []  # only the reference side has a time
        self.untimed: list[Row] = []  # the reference side has none, so nothing was lost
        self.memory_only: list[Row] = []
        for row in rows:
            self._list_for(row, can_confirm).append(row)
        measured = [row for row in rows if row.metrics]
        self.grown = grown(measured)
        self.shrunk = shrunk(measured)
        self.undecided_memory = memory_changes(measured, "undecided")

    def _list_for(self, row: Row, can_confirm: bool) -> list[Row]:
        if row.status is Status.SAME:
            return self.same
        if row.accepted and not row.confirmed:
            return self.excused
        if row.status is Status.AMBG:
            return self.undecided
        if row.status is not Status.UNKNOWN:
            if can_confirm and not row.confirmed:
                return self.unconfirmed
            return self.slower if row.status is Status.SLOW else self.faster
        if row.ref.fault is None:
            return self.broken if row.cmp.fault == Fault.THREW else self.lost
        return self.memory_only if is_judged(row) else self.untimed

    @property
    def judged(self) -> int:
        return len(self.rows) - len(self.broken) - len(self.lost) - len(self.untimed)

    @property
    def answer(self) -> Answer:
        if self.broken:
            return Answer.BROKEN
        if self.slower:
            return Answer.SLOWER_AND_FASTER if self.faster else Answer.SLOWER
        if self.grown:
            return Answer.MORE_MEMORY
        if self.errors or self.gone or self.lost:
            return Answer.INCOMPLETE
        if self.faster:
            return Answer.FASTER
        is_mostly_same = 2 * (len(self.same) + len(self.memory_only)) > self.judged
        stands_out = any(
            has_new_shape(row) or moved_far(row) for row in (*self.undecided, *self.excused)
        )
        if self.unconfirmed or self.undecided_memory or stands_out or not is_mostly_same:
            return Answer.UNDECIDED
        return Answer.NO_CHANGE


def rows_among(changes: Sequence[MemoryChange]) -> int:
    return len({id(change.row) for change in changes})


def has_new_shape(row: Row) -> bool:
    return row.reason == Reason.SHAPE_CHANGED


def moved_far(row: Row) -> bool:
    margin = _USUAL_MARGIN if row.margin is None else row.margin
    return size_of_change(row) > math.log1p(_WELL_BEYOND * margin)
