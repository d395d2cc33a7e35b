"""From a track's levels to the changes that matter: beyond the margin, and due to the code."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from robustcmp.history.fitting import Fitted, margin_of
from robustcmp.history.series.levels import Levels
from robustcmp.history.series.segments import Indices
from robustcmp.history.timeline import Change
from robustcmp.model.settings import Settings

_CLEAR = 3.0  # errors, from which two levels are told apart once a cut between them is proven
_SMALL_STEP = 4.0  # deviations of the noise, within which a machine's offset may be misjudged
_FEWEST_FOR_NOISE = 8  # With fewer values, the noise that one run suggests is heard too.
_INFERRED_JUMP = 5.0  # times that noise
_RARE = 0.05  # A jump is no news to a series that has made it at this share of its points.


class Move(NamedTuple):
    """A move of one series' log level. Its places are the track's columns."""

    kind: str
    column: int
    after_column: int  # It happened after this column, and by the next.
    by_column: int
    before: float
    after: float
    variance: float  # of their difference
    cause: tuple[int, str] | None = None  # a change of set-up, as `Setups.cause` gives it

    @property
    def size(self) -> float:
        return self.after - self.before

    def then(self, later: "Move") -> "Move":
        """This move and the next as one drift."""
        variance = self.variance + later.variance
        return self._replace(
            kind="drift", by_column=later.by_column, after=later.after, variance=variance
        )


@dataclass
class Found:
    changes: list[Change] = field(default_factory=list)
    unconfirmed: list[Change] = field(default_factory=list)
    explained: dict[tuple[int, str], list[Change]] = field(default_factory=dict)  # by their cause


def find_changes(fitted: Fitted, settings: Settings, risk: float) -> Found:
    found = Found()
    for first, levels in fitted.blocks:
        block = _Block(fitted, first, levels, settings)
        for row in block.moving_rows():
            block.add(row, block.moves(row), found.changes, found)
        for row, jump in block.jumps(risk):
            block.add(row, [jump], found.unconfirmed, found)
    return found


class _Block:
    """The series that were fitted together. Rows count from the first of them."""

    def __init__(self, fitted: Fitted, first: int, levels: Levels, settings: Settings) -> None:
        self._fitted, self._first, self._levels, self._settings = fitted, first, levels, settings
        fit, noise = levels.fit, levels.noise
        self._columns: Indices = fit.series.times.astype(np.intp)
        self._first_segments = np.searchsorted(fit.cuts, fit.series.bounds)
        sizes = np.diff(fit.cuts)
        self._mean_variances = noise.variance_of_sum(fit.series.rows[fit.cuts[:-1]], sizes) / sizes
        # The end of a line varies four times as much as its middle.
        self._end_variances = self._mean_variances * np.where(fit.slopes, 4, 1)
        self._quantiles = stdtrit(noise.freedom, (1 + settings.confidence) / 2)

    def moving_rows(self) -> list[int]:
        has_slope = self._levels.fit.slopes[self._first_segments[:-1]] != 0
        rows: list[int] = np.flatnonzero((np.diff(self._first_segments) > 1) | has_slope).tolist()
        return rows

    def moves(self, row: int) -> list[Move]:
        """Every step and slope of a series. Small ones in one direction add up to a drift."""
        fit, columns = self._levels.fit, self._columns
        moves: list[Move] = []
        first, end = self._first_segments[row : row + 2].tolist()
        for segment in range(first, end):
            start, last = fit.cuts.item(segment), fit.cuts.item(segment + 1) - 1
            before = fit.fitted.item(start)
            if segment > first:
                step = self._step(row, segment)
                is_clear = step.size**2 > _CLEAR**2 * step.variance
                if is_clear or not fit.slopes[segment - 1 : segment + 1].any():
                    moves.append(step)
                elif fit.slopes[segment]:
                    before = step.before
                else:
                    moves[-1] = moves[-1]._replace(after=step.after)
            if fit.slopes[segment]:
                span = columns.item(start + 1), columns.item(start), columns.item(last)
                variance = 12 * self._mean_variances.item(segment)
                moves.append(Move("drift", *span, before, fit.fitted.item(last), variance))

        def group(move: Move) -> object:
            is_alone = move.kind == "step" and (move.cause or self._matters(row, move))
            return move if is_alone else move.size > 0

        return [reduce(Move.then, run) for _, run in groupby(moves, group)]

    def _step(self, row: int, segment: int) -> Move:
        levels, columns = self._levels, self._columns
        start, at, end = levels.fit.cuts[segment - 1 : segment + 2].tolist()
        earliest, latest = levels.earliest.item(segment), levels.latest.item(segment)
        before, after = levels.fit.fitted[at - 1 : at + 1].tolist()
        cause = None
        if not self._fitted.setups.is_steady:
            is_small = abs(after - before) < _SMALL_STEP * levels.noise.deviation[row]
            places = range(earliest - start, min(latest + 1, end) - start)
            cause = self._fitted.setups.cause(columns[start:end], places, is_small)
        variance = self._end_variances.item(segment - 1) + self._end_variances.item(segment)
        span = columns.item(at), columns.item(earliest - 1), columns.item(latest)
        return Move("step", *span, before, after, variance, cause)

    def jumps(self, risk: float) -> Iterator[tuple[int, Move]]:
        """Where the track's newest point lies far from its series' level."""
        fit, noise, raw = self._levels.fit, self._levels.noise, self._levels.raw
        series, columns = fit.series, self._columns
        lasts, starts = series.bounds[1:] - 1, fit.cuts[self._first_segments[1:] - 1]
        is_newest = (columns[lasts] == len(self._fitted.track.points) - 1) & (lasts > starts)
        is_short, level = series.sizes < _FEWEST_FOR_NOISE, fit.fitted[lasts]
        for row in np.flatnonzero(is_newest & is_short).tolist():
            level[row] = np.median(raw[starts[row] : lasts[row]])
        away = raw[lasts] - level
        bar = -stdtrit(noise.freedom, risk / 2) * noise.deviation
        inferred = self._fitted.track.inferred_noise[self._first : self._first + len(lasts)]
        bar[is_short] = np.fmin(bar, _INFERRED_JUMP * inferred)[is_short]
        is_as_far = (raw - fit.fitted) * away[series.rows] > away[series.rows] ** 2
        as_far = series.total(is_as_far.astype(np.float64))
        is_jump = is_newest & (np.abs(away) > bar) & (as_far <= 1 + _RARE * series.sizes)
        for row in np.flatnonzero(is_jump).tolist():
            own = columns[starts[row] : lasts[row] + 1]
            cause = self._fitted.setups.cause(own, range(len(own) - 1, len(own)), is_small=False)
            variance = min(noise.deviation.item(row), bar[row] / self._quantiles[row]) ** 2
            span = own.item(-1), own.item(-2), own.item(-1)
            yield row, Move("step", *span, level.item(row), raw.item(lasts[row]), variance, cause)

    def add(self, row: int, moves: list[Move], target: list[Change], found: Found) -> None:
        """The moves that matter go to `target`, unless a change of set-up explains them."""
        own = [move for move in moves if move.cause is None]
        undone, undoing = self._reversals(row, own)
        terms, excused = self._fitted.track.members[self._first + row].overrides, 0.0
        for move in moves:
            if not self._matters(row, move):
                continue
            change = self._change(row, move)
            if move.cause:
                found.explained.setdefault(move.cause, []).append(change)
                continue
            # A policy accepts so much growth in all, and not again at every step.
            accepted = move.size > 0 and terms.accepts(math.expm1(excused + move.size))
            excused += move.size if accepted and move not in undone else 0
            if accepted or move in undone or move in undoing:
                change = replace(
                    change, undone=move in undone, undoes=move in undoing, accepted=accepted
                )
            target.append(change)

    def _reversals(self, row: int, moves: list[Move]) -> tuple[set[Move], set[Move]]:
        """The moves after which the series came back, and those that brought it exactly back."""
        undone, undoing = set(), set()
        for place, move in enumerate(moves):
            left = abs(move.size)
            for later in moves[place + 1 :]:
                left += math.copysign(1, move.size) * later.size
                error = math.sqrt(move.variance + later.variance)
                slack = min(max(self._margin(row, move), _CLEAR * error), abs(move.size) / 2)
                if left < slack:
                    undone.add(move)
                    undoing.update([later] if left > -slack and move not in undoing else [])
                    break
        return undone, undoing

    def _margin(self, row: int, move: Move) -> float:
        level = math.exp(self._fitted.bases.item(self._first + row) + min(move.before, move.after))
        member = self._fitted.track.members[self._first + row]
        return math.log1p(margin_of(member, self._settings, level))

    def _matters(self, row: int, move: Move) -> bool:
        return abs(move.size) > self._margin(row, move)

    def _change(self, row: int, move: Move) -> Change:
        fitted, track = self._fitted, self._fitted.track
        reach = self._quantiles.item(row) * math.sqrt(move.variance)
        row += self._first
        member, change = track.members[row], math.expm1(move.size)
        base = fitted.bases[row] + fitted.setups.offsets[row, fitted.setups.machines[move.column]]
        return Change(
            **member.subject.names(),
            series=track.first_series + row,
            kind=move.kind,
            point=track.columns.item(move.column),
            from_point=track.columns.item(move.after_column),
            to_point=track.columns.item(move.by_column),
            from_commit=track.points[move.after_column].commit,
            to_commit=track.points[move.by_column].commit,
            before=math.exp(base + move.before),
            after=math.exp(base + move.after),
            change=change,
            change_low=math.expm1(move.size - reach),
            change_high=math.expm1(min(move.size + reach, 200)),
            policy_reason=member.overrides.reason,
        )
