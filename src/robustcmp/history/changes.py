"""The moves that matter as changes, and the changes that share a point as events."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby

from robustcmp.history.advice import Advice, option
from robustcmp.history.findings import Grouper
from robustcmp.history.fitting import FittedSeries, Move
from robustcmp.history.timeline import Change, Event
from robustcmp.history.wording import severity
from robustcmp.stats.arrays import Indices

_CLEAR = 3.0  # Within this many deviations of where it was, a series is back.


class SeriesChanges:
    """Makes the records of one series' moves."""

    def __init__(self, fitted: FittedSeries, row: int, quantile: float) -> None:
        self._fitted, self._row, self._quantile = fitted, row, quantile
        self._series = fitted.series[row]

    def that_matter(self, accepted: Indices) -> Iterator[tuple[Move, Change]]:
        """Each step and drift beyond the margin. `accepted` has a point for each machine."""
        moves = list(self._beyond_margin())
        of_code = [move for move in moves if not (move.is_excused or move.seen_once)]
        undone, undoing = self._reversals(of_code)
        allowed = 0.0
        for move in moves:
            change = self.change(move)
            # A policy accepts so much growth in all, and not again at every step.
            by_policy = self._series.overrides.accepts(math.expm1(allowed + move.size))
            by_note = accepted.min() if move.machine is None else accepted[move.machine]
            is_accepted = move.size > 0 and (by_policy or change.point <= int(by_note))
            if by_policy and move.size > 0 and move not in undone:
                allowed += move.size
            if is_accepted or move in undone or move in undoing:
                flags = {"undone": move in undone, "undoes": move in undoing}
                change = replace(change, accepted=is_accepted, **flags)  # type: ignore[arg-type]
            yield move, change

    def _beyond_margin(self) -> Iterator[Move]:
        """A drift must also lead beyond the level last told, and not just make up for a dip."""
        untold = 0.0
        for move in self._with_drifts():
            leads_on = not move.is_gradual or abs(untold + move.size) > self._margin(move)
            if self._matters(move) and leads_on:
                untold = 0.0
                yield move
            elif not move.is_excused:
                untold += move.size

    def _with_drifts(self) -> list[Move]:
        """Gradual and small moves in one direction add up to a drift."""

        def group(move: Move) -> object:
            is_step = not move.is_gradual and (move.setup or self._matters(move))
            return move if is_step or move.seen_once else (move.machine, move.size > 0)

        runs = groupby(self._fitted.moves[self._row], group)
        return [reduce(drift_through, run) for _, run in runs]

    def _margin(self, move: Move) -> float:
        return math.log1p(self._series.margin(math.exp(min(move.before, move.after))))

    def _matters(self, move: Move) -> bool:
        return abs(move.size) > self._margin(move)

    def _reversals(self, moves: list[Move]) -> tuple[set[Move], set[Move]]:
        """The moves after which the series came back, and those that brought it exactly back."""
        undone, undoing = set(), set()
        for index, move in enumerate(moves):
            left = abs(move.size)
            for later in (one for one in moves[index + 1 :] if one.machine == move.machine):
                left += math.copysign(1, move.size) * later.size
                error = math.sqrt(move.variance + later.variance)
                slack = min(max(self._margin(move), _CLEAR * error), abs(move.size) / 2)
                if left < slack:
                    undone.add(move)
                    undoing.update([later] if left > -slack and move not in undoing else [])
                    break
        return undone, undoing

    def change(self, move: Move) -> Change:
        fitted, machines = self._fitted, self._fitted.machines
        column = move.since + 1 if move.is_gradual else move.column
        point, since, by = fitted.points[[column, move.since, move.by]].tolist()
        half_width = self._quantile * math.sqrt(move.variance)
        return Change(
            **self._series.subject.names(),
            series=fitted.first_row + self._row,
            kind="drift" if move.is_gradual else "step",
            point=point,
            from_point=since,
            to_point=by,
            from_commit=machines.points[since].commit,
            to_commit=machines.points[by].commit,
            before=math.exp(move.before),
            after=math.exp(move.after),
            change=math.expm1(move.size),
            change_low=math.expm1(move.size - half_width),
            change_high=math.expm1(min(move.size + half_width, 200)),
            machine=None if move.machine is None else machines.names[move.machine],
            policy_reason=self._series.overrides.reason,
        )


def drift_through(first: Move, last: Move) -> Move:
    variance = (first.variance + last.variance) / 2
    return first._replace(by=last.by, after=last.after, variance=variance, is_gradual=True)


def find_events(changes: Sequence[Change], grouper: Grouper, advice: Advice) -> tuple[Event, ...]:
    """The newest first. `changes` are in the order of their points."""
    steps: dict[int, list[int]] = {}
    drifts: list[list[int]] = []
    for index, change in enumerate(changes):
        if change.kind == "step":
            steps.setdefault(change.point, []).append(index)
        elif alike := next((own for own in drifts if _overlap(changes[own[0]], change)), None):
            alike.append(index)
        else:
            drifts.append([index])
    events = [_event(indices, changes, grouper, advice) for indices in (*steps.values(), *drifts)]
    return tuple(sorted(events, key=lambda event: (-event.to_point, event.kind != "step")))


def _overlap(one: Change, other: Change) -> bool:
    """Whether two drifts share at least half of the stretch that they cover together."""
    starts, ends = (one.from_point, other.from_point), (one.to_point, other.to_point)
    return 2 * (min(ends) - max(starts)) >= max(ends) - min(starts)


def _event(
    indices: list[int], changes: Sequence[Change], grouper: Grouper, advice: Advice
) -> Event:
    own = [changes[index] for index in indices]
    # Steps that share a point have one cause, which the clearest of them dates best.
    earliest, latest = (max, min) if own[0].kind == "step" else (min, max)
    start = earliest(own, key=lambda change: change.from_point)
    end = latest(own, key=lambda change: change.to_point)
    worst = max(filter(can_be_bisected, own), key=severity, default=None)
    commits = start.from_commit, end.to_commit
    return Event(
        kind=own[0].kind,
        point=own[0].point,
        from_point=start.from_point,
        to_point=end.to_point,
        from_commit=start.from_commit,
        to_commit=end.to_commit,
        changes=tuple(indices),
        descriptions=grouper.lines(own),
        undone=all(change.undone for change in own),
        bisect=advice.bisect(*commits, option("-b", worst.benchmark)) if worst else None,
    )


def can_be_bisected(change: Change) -> bool:
    """A drift has no one culprit, and bisecting follows times."""
    return change.kind == "step" and change.metric is None
