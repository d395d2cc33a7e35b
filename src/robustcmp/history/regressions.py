"""What is worse now than it should be.

A series is open if its present level lies above the best level that it has held since it was last
accepted, by more than the margin and the uncertainty of both. A state that is broken, missing or
no longer timed is open too. Each machine is judged by itself, and a fault of its own stays open
when it stops recording, as that fixes nothing.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from robustcmp.findings.finding import Kind
from robustcmp.history.changepoints import noise_dof
from robustcmp.history.fitting import FittedSeries
from robustcmp.history.machines import Machines
from robustcmp.history.series import Outcome, SeriesTable
from robustcmp.history.timeline import POINTS_TO_HOLD, POINTS_TO_MATURE, Note
from robustcmp.model.measurements import Floats
from robustcmp.stats.arrays import Flags, Indices, numbered

_KEPT = Outcome.TIMED, Outcome.TOO_SHORT
_LOSSES = {Outcome.THREW: Kind.BROKEN, Outcome.ABSENT: Kind.MISSING, Outcome.UNTIMED: Kind.UNTIMED}


class Gap(NamedTuple):
    """How far a series' log level lies from one that it held."""

    size: float
    half_width: float
    margin: float
    level: float  # This is the present one.
    held: int  # The series was last at the level that it held in this column,
    column: int  # and here it came within the margin of the present one.
    machines: tuple[int, ...] = ()  # They are named if other machines do not have the gap.


class Loss(NamedTuple):
    """A state that had a time, and now has none."""

    kind: Kind
    last_timed: int
    point: int
    machines: tuple[int, ...] = ()


def accepted_points(notes: Sequence[Note], size: int, machines: Machines) -> Indices:
    """The last accepted point, or -1, with a row for each series and a column for each machine."""
    accepted = np.full((size, len(machines.names)), -1)
    for note in (note for note in notes if note.accepts):
        rows = np.arange(size) if note.series is None else np.array(note.series)
        is_own = [note.machine in (None, point.machine) for point in machines.points]
        accepted[np.ix_(rows, np.setdiff1d(machines.ids[is_own], [-1]))] = note.point
    return accepted


def gaps_of(fitted: FittedSeries, accepted: Indices, confidence: float) -> dict[int, Gap]:
    """By row, each series that lies above its best level, or else below its first."""
    sizes = (~np.isnan(fitted.fit.levels)).sum(axis=1)
    quantiles = stdtrit(noise_dof(sizes), confidence)
    accepted_columns = np.searchsorted(fitted.points, accepted, "right") - 1
    gaps = {}
    for row, moves in fitted.moves.items():
        having = set(fitted.setups.ids[~np.isnan(fitted.measured[row])].tolist())
        running, since = having & fitted.machines.current.keys(), accepted_columns[row].tolist()
        judge = partial(_SeriesJudge, fitted, row, quantiles.item(row))
        columns = {since[machine] for machine in running or having}
        moved = {move.machine for move in moves if move.machine is not None}
        # Without moves or notes of their own, all machines have the same gap.
        apart = sorted(running | moved) if moved or len(columns) > 1 else []
        shared = judge(max(columns))
        if own := {one: gap for one in apart if (gap := judge(since[one]).above_best(one))}:
            gaps[row] = max(own.values())._replace(machines=_some(list(own), running))
        elif gap := (None if apart else shared.above_best(None)) or shared.below_first():
            gaps[row] = gap
    return gaps


def _some(machines: Sequence[int], among: set[int]) -> tuple[int, ...]:
    return () if among <= set(machines) else tuple(machines)


class _SeriesJudge:
    """Holds the present level of one series against the levels that it held."""

    def __init__(self, fitted: FittedSeries, row: int, quantile: float, accepted: int) -> None:
        self._fitted, self._row, self._quantile = fitted, row, quantile
        self._moves = fitted.moves[row]
        self._columns = columns = np.flatnonzero(~np.isnan(fitted.fit.levels[row]))
        self._variances = fitted.fit.noise[row, columns] ** 2 / fitted.fit.counts[row, columns]
        # An acceptance covers a step that may have come by then, wherever it is likeliest.
        for move in self._moves:
            if not move.is_gradual and move.since < accepted < move.column:
                earliest = columns[np.searchsorted(columns, move.since, "right")]
                accepted = move.column if earliest <= accepted else accepted
        self._accepted = int(np.searchsorted(columns, accepted, "right")) - 1

    def above_best(self, machine: int | None) -> Gap | None:
        path = self._path(machine)
        # The best level may be too uncertain to prove a gap that the next best does prove.
        indices = self._held(path, machine)[::-1]
        # The level before a series' first step counts however brief, as nothing shows it a dip.
        if self._accepted < 0 and len(path) >= POINTS_TO_MATURE and not self._moves[0].is_gradual:
            indices.append(0)
        gaps = (self._gap(path, index, machine) for index in indices if path[index] < path[-1])
        return next(filter(None, gaps), None)

    def below_first(self) -> Gap | None:
        path = self._path(None)
        gaps = (self._gap(path, index, None) for index in self._held(path, None)[:1])
        return next((gap for gap in gaps if gap and gap.size < 0), None)

    def _path(self, machine: int | None) -> Floats:
        """The level on a machine as the code made it, without what new set-ups did."""
        path: Floats = self._fitted.fit.levels[self._row, self._columns]
        moves = self._moves
        # The machines that still run answer for what a retired one shared with them.
        if machine is not None and machine not in self._fitted.machines.current:
            path, moves = np.zeros(len(path)), [move for move in moves if move.machine == machine]
        for move in moves:
            # A single fast point closes nothing, or a dip would reopen it as new the next day.
            size = 0.0 if move.seen_once and move.size < 0 else move.size - move.excused
            if move.machine is None:
                size -= move.size  # The fitted levels hold all of it.
            if size and move.machine in (None, machine):
                path[self._columns >= move.column] += size
        return path

    def _held(self, path: Floats, machine: int | None) -> list[int]:
        """The indices of the levels held since the acceptance: the first, and each better one."""
        start = max(self._accepted, 0)
        # Once a machine has moved by itself, the points of others no longer show its level.
        own = (
            move.column for move in self._moves if machine is not None and move.machine == machine
        )
        is_shared = self._columns < min(own, default=math.inf)
        showing = np.flatnonzero(is_shared | (self._fitted.setups.ids[self._columns] == machine))
        showing = showing[showing >= start]
        # A run of points holds its highest level, so a short dip sets none.
        firsts = np.arange(len(showing) - POINTS_TO_HOLD + 1)
        runs = showing[firsts[:, None] + np.arange(POINTS_TO_HOLD)]
        highest = runs[firsts, path[runs].argmax(axis=1)]
        held = np.append(start, highest) if self._accepted >= 0 else highest
        records = np.minimum.accumulate(path[held])
        indices: list[int] = held[np.diff(records, prepend=np.inf) < 0].tolist()
        return indices

    def _gap(self, path: Floats, index: int, machine: int | None) -> Gap | None:
        """The gap from the level at an index, if it is beyond the margin and the uncertainty."""
        fitted, row, columns = self._fitted, self._row, self._columns
        size, variance = path.item(-1) - path.item(index), self._variances[[index, -1]].sum()
        if machine is not None:
            own = (move for move in self._moves if move.machine == machine)
            variance += sum(move.variance for move in own if move.column > columns[index])
        half_width = self._quantile * math.sqrt(variance)
        if abs(size) <= half_width:
            return None
        is_own = (fitted.setups.ids == machine) | (machine is None)
        level = fitted.levels[row, is_own & ~np.isnan(fitted.levels[row])].item(-1)
        margin = math.log1p(fitted.series[row].margin(math.exp(level - max(size, 0))))
        if abs(size) <= margin + half_width:
            return None
        # This is how far each point still was from the present level.
        distances = (path[-1] - path) * math.copysign(1, size)
        held = _last(distances > abs(size) - margin / 2, index)
        arrived = _last(distances > margin, index) + 1
        return Gap(size, half_width, margin, level, columns.item(held), columns.item(arrived))


def _last(flags: Flags, default: int) -> int:
    return int(np.flatnonzero(flags).max(initial=default))


def losses_of(table: SeriesTable, machines: Machines, accepted: Indices) -> dict[int, Loss]:
    """By row, each series whose loss no note accepts."""
    is_kept = np.isin(table.outcomes, _KEPT) & (machines.ids >= 0)
    current = machines.current
    was_kept = {
        one: np.asarray(is_kept[:, machines.ids == one].any(axis=1)) for one in machines.last_points
    }
    # A machine answers for the states that it has timed. Those that no running machine has timed
    # are the newest point's, unless another GPU model has taken them over.
    is_orphan = is_kept.any(axis=1) & ~np.any([was_kept[one] for one in current], axis=0)
    if is_orphan.any():
        states = numbered(
            (replace(one.name.key, device=None), one.subject.metric) for one in table.series
        )
        is_orphan &= ~np.isin(states, states[is_kept[:, list(current.values())].any(axis=1)])
    newest = max(current.values(), default=-1)
    by_row: dict[int, dict[int, Loss]] = {}
    for machine, point in machines.last_points.items():
        has_lost = was_kept[machine] | (table.outcomes[:, point] == Outcome.THREW)
        has_lost |= is_orphan & (point == newest)
        for row in np.flatnonzero(has_lost & ~is_kept[:, point] & is_kept.any(axis=1)).tolist():
            is_own = (machines.ids == machine) if was_kept[machine][row] else machines.ids >= 0
            loss = _loss(table.outcomes[row], is_kept[row], is_own, point)
            # A retired machine keeps only its own loss, during which another timed the state.
            if not loss or not (machine in current or is_kept[row, loss.point : point].any()):
                continue
            if not _is_void(
                loss, table.outcomes[row], machines, point, accepted.item(row, machine)
            ):
                by_row.setdefault(row, {})[machine] = loss
    if not by_row:
        return {}
    timed = {one.name.key for one in table.series if one.is_time}
    return {
        row: _worst(own, {one for one in current if was_kept[one][row]})
        for row, own in by_row.items()
        # The loss of a state is told once, by its time.
        if table.series[row].is_time or table.series[row].name.key not in timed
    }


def _loss(outcomes: np.ndarray, is_kept: Flags, is_own: Flags, point: int) -> Loss | None:
    last_timed = _last((is_kept & is_own)[:point], -1)
    if last_timed < 0:
        return None
    # A state that throws is a new loss, even if it was missing before.
    is_lost = is_own & ((outcomes == Outcome.THREW) | (outcomes[point] != Outcome.THREW))
    first = last_timed + 1 + int(is_lost[last_timed + 1 :].argmax())
    return Loss(_LOSSES[Outcome(outcomes[point])], last_timed, first)


def _is_void(
    loss: Loss, outcomes: np.ndarray, machines: Machines, point: int, accepted: int
) -> bool:
    """Whether a note accepts a loss, or its state only moved to another machine as a shard."""
    if loss.point <= accepted:
        return True
    is_kept = np.isin(outcomes, _KEPT)
    # Where machines take turns, this one may not have run since another showed the loss.
    had_it = is_kept[machines.ids == machines.ids[accepted]].any()
    if loss.last_timed < accepted and had_it and outcomes[accepted] == outcomes[point]:
        return True

    def keepers(index: int) -> int:
        label = machines.points[index].label
        return sum(machines.points[one].label == label for one in np.flatnonzero(is_kept).tolist())

    return loss.kind is Kind.MISSING and keepers(point) > 0 and keepers(loss.last_timed) == 1


def _worst(losses: dict[int, Loss], running: set[int]) -> Loss:
    """The worst kind at the latest point, so that one note there accepts it on every machine."""
    kind = min((loss.kind for loss in losses.values()), key=list(Kind).index)
    latest = max(losses.values(), key=lambda loss: loss.point)
    return latest._replace(kind=kind, machines=_some(sorted(losses), running))
