"""The levels of one GPU model's series, and their moves, with the machines' part taken out.

1. A point at which most series jump is set aside: for good if they come back, and until the next
   point if it is the newest.
2. Where machines take turns, each one's values are fitted alone. A move that another machine
   does not share belongs to that machine. These moves and the steady offsets are subtracted.
3. What is left is fitted as one series.
4. A step at a new machine or tool version is excused as far as the new set-up plausibly did it.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from robustcmp.history.changepoints import LEAST_NOISE, ChangePoint, Fit, fit_levels
from robustcmp.history.machines import Machines, Setups
from robustcmp.history.series import SeriesSpec, SeriesTable
from robustcmp.history.timeline import POINTS_TO_HOLD, POINTS_TO_MATURE, DisturbedPoint, SetupChange
from robustcmp.model.measurements import Floats
from robustcmp.stats.arrays import Flags, Indices, carried_forward, numbered, row_medians, windows

_FEWEST_WITNESSES = 3  # It takes this many series to tell a disturbed point from an outlier.
_MOST_WITNESSES = 400
_CLEAR = 3.0  # Two numbers clearly differ if they are this many deviations apart.
_JUMP = 6.0  # A series may have jumped if it is this many deviations away.
_LEAST_TIME = 1e-30
_MAD_TO_DEVIATION = 1.4826
# Like machines differ in a series by this share and this many times its noise, added in squares.
_MACHINE_DEVIATION, _MACHINE_NOISES = 0.01, 1.5
# No new set-up plausibly makes a whole suite slower than this, or this with another CPU.
_MOST_SHIFT, _MOST_SHIFT_BY_CPU = math.log(1.5), math.log(2)


class Move(NamedTuple):
    """A move of one series' log level. Its columns mean what they do in a `ChangePoint`."""

    column: int
    since: int
    by: int
    before: float
    after: float
    variance: float  # This is the variance of their difference.
    is_gradual: bool = False
    seen_once: bool = False
    machine: int | None = None  # It is set if another machine did not move with this one.
    setup: SetupChange | None = None  # This came with the move,
    excused: float = 0.0  # and plausibly did this much of it.

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def is_excused(self) -> bool:
        return self.setup is not None and self.excused == self.size


class FittedSeries:
    """Rows count the series of one GPU model, and columns the points that measured any of them."""

    def __init__(
        self,
        table: SeriesTable,
        rows: slice,
        machines: Machines,
        risk: float,
        wanted: Collection[int] | None = None,
    ) -> None:
        """`risk` is the chance that one flat series may be found to change.

        If only some of the table's rows are `wanted`, the others may be left without levels.
        """
        chosen = range(rows.start, rows.stop)
        table, rows = table.with_others(rows)
        self.first_row, self.series, self.machines = rows.start, table.series[rows], machines
        has_values = ~np.isnan(table.values[rows]).all(axis=0)
        self.points = np.flatnonzero(has_values & (machines.ids >= 0))
        self.setups = Setups(machines, self.points)
        self._is_time = np.array([one.is_time for one in self.series])
        # No bytes at all count as one, which has a logarithm.
        least = np.where(self._is_time, _LEAST_TIME, 1.0)[:, None]
        self.measured = np.log(np.maximum(table.values[rows][:, self.points], least))
        self.margins = _margins(self.series, self.measured)
        self._priors = table.inferred_noise[rows]
        self.disturbed: list[DisturbedPoint] = []
        self._undecided: list[int] = []  # Most series jumped in these newest columns.
        self.logs = self._without_disturbed(table)
        self.moves: dict[int, list[Move]] = {}
        self._excuses: dict[int, _Excuse] = {}
        self.offsets = self._offsets(risk)
        expected = self.setups.lasting_changes()
        is_wanted = np.isin(range(rows.start, rows.stop), [*(chosen if wanted is None else wanted)])
        self.fit = fit_levels(self.logs - self.offsets, risk, expected, self._priors, is_wanted)
        for point in self.fit.change_points:
            self._add(point.row, self._shared_move(point), point.start, point.end)
        for moves in self.moves.values():
            moves.sort(key=lambda move: move.column)
        self._keep_first(len(chosen))

    def _keep_first(self, size: int) -> None:
        """The series that filters left out have had their say on points and machines."""
        self.series, self.margins = self.series[:size], self.margins[:size]
        self.measured, self.logs = self.measured[:size], self.logs[:size]
        self.offsets, self._priors = self.offsets[:size], self._priors[:size]
        self.moves = {row: moves for row, moves in self.moves.items() if row < size}
        levels, counts, noise, points = self.fit
        points = [point for point in points if point.row < size]
        self.fit = Fit(levels[:size], counts[:size], noise[:size], points)

    @cached_property
    def levels(self) -> Floats:
        """The log level on each point's machine. It carries on over points that are set aside."""
        levels = carried_forward(self.fit.levels) + self.offsets
        return np.where(np.isnan(self.measured), np.nan, levels)

    def undecided_moves(self) -> Iterator[tuple[int, Move]]:
        """By row, the jumps in a newest point at which most series jumped."""
        noise, rows_seen = carried_forward(self.fit.noise), set[int]()
        for column in self._undecided:
            sizes = self.measured[:, column] - self.levels[:, column]
            is_jump = np.abs(sizes) > np.maximum(self.margins, _CLEAR * noise[:, column])
            for row in set(np.flatnonzero(is_jump).tolist()) - rows_seen:
                since = np.flatnonzero(~np.isnan(self.logs[row, :column])).item(-1)
                levels = self.levels.item(row, column), self.measured.item(row, column)
                rows_seen.add(row)
                yield row, Move(column, since, column, *levels, noise.item(row, column) ** 2)

    def young_jumps(self) -> Iterator[tuple[int, Move]]:
        """By row, the jumps in the newest column of series that are too short to prove one.

        The noise that a single run suggests stands in for what so few points cannot show.
        """
        last = len(self.points) - 1
        logs = self.logs - self.offsets
        rows = np.flatnonzero((~np.isnan(logs)).sum(axis=1) < POINTS_TO_MATURE)
        earlier = logs[rows, :last]
        sizes = logs[rows, last] - row_medians(earlier)
        can_tell = (~np.isnan(earlier)).sum(axis=1) >= POINTS_TO_HOLD
        noise = np.fmax(self._priors[rows], np.where(can_tell, _rough_noise(earlier), np.nan))
        is_jump = np.abs(sizes) > np.maximum(self.margins[rows], _JUMP * noise)
        for row, size, own in zip(rows[is_jump], sizes[is_jump], noise[is_jump], strict=True):
            since = np.flatnonzero(~np.isnan(logs[row, :last])).item(-1)
            if row not in self.moves and not self.setups.change_within(0, since, last, last):
                value = self.logs.item(row, last)
                yield int(row), Move(last, since, last, value - size, value, own**2)

    def unproven_rises(self) -> Iterator[tuple[int, Move]]:
        """By row, the rises in two newest columns that an earlier spike keeps from counting.

        The two are the newest of all, or those of a machine that still runs.
        """
        running = (np.flatnonzero(self.setups.ids == one) for one in self.machines.current)
        pairs = (own[-2:] for own in (*running, np.arange(len(self.points))))
        for first, last in (pair.tolist() for pair in pairs if len(pair) == 2):
            sizes = (self.logs[:, [first, last]] - self.levels[:, [first, last]]).min(axis=1)
            noise = self.fit.noise[:, last]
            is_high = (sizes > np.maximum(self.margins, _JUMP * noise)) & (last >= POINTS_TO_HOLD)
            for row in np.flatnonzero(is_high).tolist():
                if len(earlier := np.flatnonzero(~np.isnan(self.logs[row, :first]))):
                    level, span = self.levels.item(row, last), (first, earlier.item(-1), first)
                    yield row, Move(*span, level, level + sizes.item(row), noise.item(row) ** 2)

    def _columns_by_machine(self) -> dict[int, Indices]:
        """The machines that have recorded enough to be judged by themselves."""
        ids = self.setups.ids
        own = {machine: np.flatnonzero(ids == machine) for machine in np.unique(ids).tolist()}
        return {machine: one for machine, one in own.items() if len(one) >= POINTS_TO_HOLD}

    def _without_disturbed(self, table: SeriesTable) -> Floats:
        logs = self.measured.copy()
        jumps = self._common_jumps(table, self.first_row + np.flatnonzero(self._is_time))
        if len(table.series) > len(self.series):
            # A few CPU-only series cannot tell by themselves what the GPU's series beside them do.
            times = np.flatnonzero([one.is_time for one in table.series])
            jumps |= self._common_jumps(table, times)
        newest = self.machines.newest_points
        for column, (share, size, is_last) in sorted(jumps.items()):
            point, following = self.points.item(column), jumps.get(column + 1)
            is_new_setup = self.setups.change_within(max(column - 1, 0), column - 1, column, column)
            if is_last and is_new_setup and abs(size) < _MOST_SHIFT:
                continue  # These steps are judged like any that come with a new set-up.
            if is_last and point in newest:
                self._undecided.append(column)
            elif is_last and following and following.size * size > 0:
                continue  # The next machine to take its turn confirms it.
            elif not is_new_setup:
                change = math.expm1(size)
                self.disturbed.append(DisturbedPoint(point=point, share=share, change=change))
            # A busy host does not disturb memory, and no series may lose its only value.
            logs[self._is_time & ((~np.isnan(logs)).sum(axis=1) > 1), column] = np.nan
        return logs

    def _common_jumps(self, table: SeriesTable, rows: Indices) -> dict[int, "_CommonJump"]:
        """A point is held against its own machine's, or against all if that has too few."""
        rows = _witnesses(rows)
        logs = np.log(np.maximum(table.values[np.ix_(rows, self.points)], _LEAST_TIME))
        margins = _margins([table.series[row] for row in rows], logs)
        by_machine, ids = self._columns_by_machine(), self.setups.ids
        joint = dict(_common_jumps(logs - self.setups.offsets(logs), margins))
        if (ids == ids[0]).all():
            return joint
        jumps = {column: jump for column, jump in joint.items() if ids[column] not in by_machine}
        switches = np.flatnonzero(np.diff(self.setups.pools))
        for columns in by_machine.values():
            for index, jump in _common_jumps(logs[:, columns], margins):
                column = columns.item(index)
                # A step beside a change of machine leaves one point apart on its own machine. If
                # that were set aside, the step would pass for the new machine's doing.
                is_before_step = index == 0 and jump.size < 0 and column - 1 in switches
                is_after_step = jump.is_last and column in switches
                if column in joint or not (is_before_step or is_after_step):
                    jumps[column] = jump
        return jumps

    def _offsets(self, risk: float) -> Floats:
        """What its machine adds to each value: a steady offset, and that machine's own moves."""
        own = np.zeros(self.logs.shape)
        by_machine = self._columns_by_machine() if self.setups.turns else {}
        priors = self._priors
        if by_machine:  # All the machines together know the noise better than a young one does.
            priors = np.fmax(priors, _rough_noise(self.logs - self.setups.offsets(self.logs)))
        for machine, columns in by_machine.items():
            others = [other for key, other in by_machine.items() if key != machine]
            fit = fit_levels(self.logs[:, columns], risk, prior_noise=priors)
            for point in _unshared(self.logs, fit, columns, others):
                own[point.row, columns[point.column :]] += point.rise
                move = _move(point)
                at, since, by, start, end = columns[[*move[:3], point.start, point.end]].tolist()
                after = move.before + point.rise
                move = move._replace(column=at, since=since, by=by, after=after, machine=machine)
                self._add(point.row, move, start, end)
        steady = self.setups.offsets(self.logs - own)
        self._judge_newcomers(steady)
        return own + steady

    def _judge_newcomers(self, offsets: Floats) -> None:
        """A machine that joins a pool is a new set-up too, so its offsets must be plausible."""
        setups = self.setups
        for machine, column in zip(*np.unique(setups.ids, return_index=True), strict=True):
            earlier = np.flatnonzero(setups.pools[:column] == setups.pools[column])
            if len(earlier) < POINTS_TO_HOLD:
                continue
            shifts = offsets[:, column] - offsets[:, earlier].max(axis=1)
            excuse, setup = self._excuse(column, shifts), setups.new_machine(column)
            afters = self.logs[:, column]
            for row in np.flatnonzero((shifts > self.margins) & ~np.isnan(afters)).tolist():
                span, shift = (int(column), int(column) - 1, int(column)), shifts.item(row)
                move = Move(
                    *span, afters.item(row) - shift, afters.item(row), excuse.noise[row] ** 2
                )
                move = move._replace(machine=int(machine), setup=setup)
                move = move._replace(excused=excuse.excused(row, move.size))
                if not move.is_excused:
                    self.moves.setdefault(row, []).append(move)

    def _shared_move(self, point: ChangePoint) -> Move:
        move, offset = _move(point), self.offsets.item(point.row, point.column)
        return move._replace(before=move.before + offset, after=move.after + offset)

    def _add(self, row: int, move: Move, start: int, end: int) -> None:
        setup = (
            None if move.is_gradual else self.setups.change_within(start, move.since, move.by, end)
        )
        if setup and (move.machine is None or setup.kind == "version"):
            column = int(np.searchsorted(self.points, setup.point))
            if column not in self._excuses:
                self._excuses[column] = self._excuse(column, self._shifts_at(column, move.machine))
            move = move._replace(setup=setup, excused=self._excuses[column].excused(row, move.size))
        self.moves.setdefault(row, []).append(move)

    def _shifts_at(self, column: int, machine: int | None) -> Floats:
        """How far each series moved at a change of set-up, by the points nearest to it."""
        setups = self.setups
        logs = self.logs if machine is not None else self.logs - self.offsets
        is_alike = (
            setups.pools == setups.pools[column] if machine is None else setups.ids == machine
        )
        columns = np.arange(len(self.points))
        before = columns[(columns < column) & (is_alike | (machine is None))][-POINTS_TO_HOLD:]
        after = columns[(columns >= column) & is_alike][:POINTS_TO_HOLD]
        return row_medians(logs[:, after]) - row_medians(logs[:, before])

    def _excuse(self, column: int, shifts: Floats) -> "_Excuse":
        places = numbered((one.subject.file, one.subject.benchmark) for one in self.series)
        most = _MOST_SHIFT_BY_CPU if self.setups.has_new_cpu(column) else _MOST_SHIFT
        return _Excuse(shifts, _rough_noise(self.logs[:, :column]), places, self._is_time, most)


def _witnesses(rows: Indices) -> Indices:
    """An even sample of these series, which tells what most of them did as well as all would."""
    return rows[:: len(rows) // _MOST_WITNESSES + 1]


def _margins(series: Sequence[SeriesSpec], logs: Floats) -> Floats:
    """Each series' margin at its typical value, as a logarithm."""
    typical = np.exp(np.nan_to_num(row_medians(logs))).tolist()
    return np.log1p([one.margin(time) for one, time in zip(series, typical, strict=True)])


def _move(point: ChangePoint) -> Move:
    span, levels = (point.column, point.since, point.by), (point.before, point.after)
    return Move(*span, *levels, point.variance, point.is_gradual, point.column == point.end)


def _unshared(
    logs: Floats, fit: Fit, columns: Indices, others: Sequence[Indices]
) -> Iterator[ChangePoint]:
    """The change points of one machine, of which another machine clearly shows less than half."""
    if not (points := fit.change_points):
        return
    rows, _, since, by, start, end = np.array([point[:6] for point in points]).T
    rises = np.array([point.rise for point in points])
    noise, is_own = fit.noise[rows, by], np.zeros(len(points), bool)
    ends = np.append(columns[:-1], logs.shape[1])  # The last segment has not ended yet.
    for other in others:
        # These windows of the other machine's values lie within the two segments.
        last = np.searchsorted(other, columns[since], "right")
        first = np.searchsorted(other, columns[by])
        earliest = np.maximum(np.searchsorted(other, columns[start]), last - POINTS_TO_HOLD)
        latest = np.minimum(np.searchsorted(other, ends[end]), first + POINTS_TO_HOLD)
        values, row_starts = logs[:, other].ravel(), rows * len(other)
        before = row_medians(windows(values, row_starts + earliest, row_starts + last))
        after = row_medians(windows(values, row_starts + first, row_starts + latest))
        lacks = np.abs(rises) - np.sign(rises) * (after - before)
        is_own |= lacks > np.maximum(np.abs(rises) / 2, _CLEAR * noise)
    yield from (point for point, flag in zip(points, is_own, strict=True) if flag)


def _rough_noise(logs: Floats) -> Floats:
    """Each series' deviation, from the median difference between neighbours."""
    deviations = _MAD_TO_DEVIATION * row_medians(np.abs(np.diff(logs))) / math.sqrt(2)
    return np.fmax(deviations, LEAST_NOISE)


class _CommonJump(NamedTuple):
    share: float  # This share of the series jumped,
    size: float  # and this is their median.
    is_last: bool  # No later point tells whether they came back.


def _common_jumps(logs: Floats, margins: Floats) -> Iterator[tuple[int, _CommonJump]]:
    """The columns at which most series jump one way, and either come back or end."""
    if len(logs) < _FEWEST_WITNESSES or logs.shape[1] < 3:
        return
    # A running median of five follows any step, and ignores one or two points that come back.
    first, last = row_medians(logs[:, :3])[:, None], logs[:, -1:]
    padded = np.hstack([first, first, logs, last, last])
    away = logs - row_medians(sliding_window_view(padded, 5, axis=1).reshape(-1, 5)).reshape(
        logs.shape
    )
    # The last point must stand apart from the one before it, and from the level before that.
    earlier = np.array([logs[:, -2], row_medians(logs[:, -4:-1])])
    away[:, -1] = logs[:, -1] - np.clip(logs[:, -1], np.fmin(*earlier), np.fmax(*earlier))
    is_jump = np.abs(away) > np.maximum(margins, _CLEAR * _rough_noise(logs))[:, None]
    present = (~np.isnan(away)).sum(axis=0)
    is_slow, is_fast = (
        (2 * count > present) & (count >= _FEWEST_WITNESSES)
        for count in ((is_jump & (sign * away > 0)).sum(axis=0) for sign in (1, -1))
    )
    # An ordinary point between slow ones only looks fast.
    is_fast[1:] &= ~is_slow[:-1]
    is_fast[:-1] &= ~is_slow[1:]
    for column in np.flatnonzero(is_slow | is_fast).tolist():
        own = away[is_jump[:, column] & ((away[:, column] > 0) == is_slow[column]), column]
        share, is_last = len(own) / present.item(column), column == logs.shape[1] - 1
        yield column, _CommonJump(share, float(np.median(own)), is_last)


class _Excuse:
    """What a new set-up plausibly did to a series, by how it moved those of other benchmarks."""

    def __init__(
        self, shifts: Floats, noise: Floats, places: Indices, is_time: Flags, most: float
    ) -> None:
        self.noise, self._shifts, self._places = noise, shifts, places
        self._is_time, self._most = is_time, most
        self._is_witness = ~np.isnan(shifts)

    def excused(self, row: int, size: float) -> float:
        """The whole step if it is plausible, and otherwise the part that the others share."""
        typical, spread = self._shift_of_others(row)
        usual = math.hypot(_MACHINE_DEVIATION, _MACHINE_NOISES * self.noise[row])
        slack = max(_CLEAR * usual, min(_CLEAR * spread, self._most))
        is_plausible = min(typical, 0) - slack <= size <= max(typical, 0) + slack
        return size if is_plausible else typical

    def _shift_of_others(self, row: int) -> tuple[float, float]:
        """Its median and its deviation. Both are zero if there is none, or it is too large."""
        is_witness = self._is_witness & (self._is_time == self._is_time[row])
        is_witness[row] = False
        if (is_other := is_witness & (self._places != self._places[row])).any():
            is_witness = is_other
        shifts = self._shifts[_witnesses(np.flatnonzero(is_witness))]
        typical = median(shifts.tolist() or [0.0])
        distance = median(np.abs(shifts - typical).tolist() or [0.0])
        return (typical, _MAD_TO_DEVIATION * distance) if typical <= self._most else (0.0, 0.0)
