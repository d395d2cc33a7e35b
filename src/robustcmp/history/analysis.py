"""From recorded points to a timeline: what is open, whether it is new, and what led there."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
from scipy.special import stdtrit

from robustcmp.compare.pairing.suggestions import renames_between
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.findings.finding import Finding, Kind, Tally
from robustcmp.history import wording
from robustcmp.history.advice import Advice, state_filters
from robustcmp.history.changepoints import noise_dof
from robustcmp.history.changes import SeriesChanges, can_be_bisected, drift_through, find_events
from robustcmp.history.findings import Grouper
from robustcmp.history.fitting import FittedSeries, Move
from robustcmp.history.gathering import RecordedPoints
from robustcmp.history.machines import Machines, machines_of
from robustcmp.history.regressions import Gap, Loss, accepted_points, gaps_of, losses_of
from robustcmp.history.series import SeriesTable, series_table
from robustcmp.history.timeline import (
    POINTS_TO_HOLD,
    POINTS_TO_MATURE,
    Change,
    Note,
    Regression,
    Series,
    SetupChange,
    Timeline,
)
from robustcmp.stats.arrays import Indices, carried_forward


class _Status:
    """The fitted series, and by row those that have a gap or a loss."""

    def __init__(
        self,
        table: SeriesTable,
        machines: Machines,
        accepted: Indices,
        confidence: float,
        wanted: Collection[int] | None = None,
    ) -> None:
        """With `wanted` rows, only their gaps are sure to be found."""
        risk = (1 - confidence) / len(table.series)
        self.fitted = [
            FittedSeries(table, rows, machines, risk, wanted) for rows in table.by_model()
        ]
        self.losses = losses_of(table, machines, accepted)
        self.gaps = {
            fitted.first_row + row: gap
            for fitted, rows in zip(self.fitted, table.by_model(), strict=True)
            for row, gap in gaps_of(fitted, accepted[rows], confidence).items()
        }
        self.open = {
            row: gap
            for row, gap in self.gaps.items()
            if gap.size > 0
            and not table.series[row].overrides.accepts(math.expm1(gap.size))
            and (row not in self.losses or self.losses[row].machines)
        }


def analyse(
    found: RecordedPoints, request: Request, advice: Advice, recent: int | None
) -> Timeline:
    table = series_table(found, request)
    if not table.series:
        lack = f"no state has a {request.settings.timing} time"
        lack = "policies ignore every state" if table.ignored else lack
        raise RobustcmpError(f"there is no series to follow: {lack}")
    table.apply_time_bounds()
    machines = machines_of(found.readings, table.values)
    found.readings.clear()  # A long history's readings take more memory than all that follows.
    notes = list(_notes(found, table))
    advice = replace(
        advice,
        stored=machines.points[: found.stored],
        places=frozenset((name.file, name.benchmark) for name in found.names),
        is_filtered=bool(request.selection),
    )
    records = _Records(table, machines, notes, advice, request.settings.confidence)
    grouper = Grouper(records.series)
    changes = sorted(records.changes, key=lambda change: change.point)
    findings = [*grouper.findings(records.regressions), *records.other_findings(found.errors)]
    warnings = *request.warnings, *found.warnings, *table.warnings, *records.warnings
    disturbed = {one.point: one for fitted in records.now.fitted for one in fitted.disturbed}
    return Timeline(
        points=tuple(machines.points),
        series=tuple(records.series),
        regressions=tuple(records.regressions),
        changes=tuple(changes),
        findings=find_events(changes, grouper, advice),
        unconfirmed=tuple(records.unconfirmed),
        disturbed=tuple(disturbed[point] for point in sorted(disturbed)),
        setup_changes=tuple(records.setup_changes()),
        notes=tuple(notes),
        ignored=table.ignored,
        recent=recent,
        settings=request.settings,
        warnings=tuple(dict.fromkeys(warnings)),
        errors=tuple(found.errors),
        tally=Tally(sorted(findings, key=lambda finding: -(finding.max_change or 0))),
        advice=advice,
    )


def _notes(found: RecordedPoints, table: SeriesTable) -> Iterator[Note]:
    """The notes that are about any of the chosen series."""
    known_as = [
        {(name.file, name.benchmark, name.axes) for name in (series.name, *series.recorded_as)}
        for series in (table.series if found.notes else ())
    ]
    for note in found.notes:
        rows = tuple(row for row, names in enumerate(known_as) if any(starmap(note.covers, names)))
        if rows:
            yield Note(
                point=note.point,
                text=note.text,
                accepts=note.accept,
                series=None if len(rows) == len(table.series) else rows,
                machine=note.machine,
            )


class _Records:
    """Makes the public records from the status now, and the status without the newest points."""

    def __init__(
        self,
        table: SeriesTable,
        machines: Machines,
        notes: Sequence[Note],
        advice: Advice,
        confidence: float,
    ) -> None:
        self._table, self._machines, self._advice = table, machines, advice
        self._accepted = accepted_points(notes, len(table.series), machines)
        self.now = self._before = _Status(table, machines, self._accepted, confidence)
        if self.now.open or self.now.losses:
            earlier = machines.without_newest()
            self._before = _Status(table, earlier, self._accepted, confidence, self.now.open)
        self.warnings = [*machines.warnings, *machines.silences()]
        self.series: list[Series] = []
        self.regressions: list[Regression] = []
        self.changes: list[Change] = []
        self.unconfirmed: list[Change] = []
        self._excused: dict[SetupChange, list[Change]] = {}
        self._undecided: set[int] = set()
        for fitted in self.now.fitted:
            self._add(fitted, confidence)
        renames = self._renames()
        self.regressions += (
            self._lost(row, loss, renames.get(row)) for row, loss in self.now.losses.items()
        )
        kinds = list(Kind)
        self.regressions.sort(key=lambda one: (kinds.index(one.kind), -(one.change or 0)))

    def _add(self, fitted: FittedSeries, confidence: float) -> None:
        self.warnings += fitted.setups.warnings
        sizes = (~np.isnan(fitted.logs)).sum(axis=1)
        quantiles = stdtrit(noise_dof(sizes), (1 + confidence) / 2).tolist()
        self.series += self._series(fitted, sizes)
        newest = set(self._machines.current.values())
        for row in sorted(fitted.moves):
            own, index = SeriesChanges(fitted, row, quantiles[row]), fitted.first_row + row
            rises = []
            for move, change in own.that_matter(self._accepted[index]):
                if move.setup and move.is_excused:
                    self._excused.setdefault(move.setup, []).append(change)
                    continue
                if not move.seen_once:
                    self.changes.append(change)
                elif change.point in newest:
                    self.unconfirmed.append(change)
                if move.size > 0:
                    rises.append((move, change))
            if gap := self.now.open.get(index):
                self.regressions.append(self._grown(fitted, row, gap, own, rises))
            elif sizes[row] < POINTS_TO_MATURE and any(not one.accepted for _, one in rises):
                self._undecided.add(index)  # It rose from a level that it had not held yet.
        doubtful = dict(
            (*fitted.unproven_rises(), *fitted.young_jumps(), *fitted.undecided_moves())
        )
        for row, move in doubtful.items():
            change = SeriesChanges(fitted, row, quantiles[row]).change(move)
            self.unconfirmed.append(change)
            self._undecided.add(change.series)

    def _series(self, fitted: FittedSeries, sizes: Indices) -> Iterator[Series]:
        rows = slice(fitted.first_row, fitted.first_row + len(sizes))
        values = self._table.values[rows]
        levels = np.full(values.shape, np.nan)
        levels[:, fitted.points] = np.exp(fitted.levels)
        values.flags.writeable = levels.flags.writeable = False
        noises = carried_forward(fitted.fit.noise)[:, -1].tolist()
        for row, margin in enumerate(np.expm1(fitted.margins).tolist()):
            yield Series(
                **fitted.series[row].subject.names(),
                values=values[row],
                levels=levels[row],
                noise=noises[row] if sizes[row] >= POINTS_TO_HOLD else None,
                margin=round(margin, 12),
            )

    def _grown(
        self,
        fitted: FittedSeries,
        row: int,
        gap: Gap,
        own: SeriesChanges,
        rises: Sequence[tuple[Move, Change]],
    ) -> Regression:
        index, subject = fitted.first_row + row, fitted.series[row].subject
        before = self._before.open.get(index)
        is_new = before is None or gap.size - before.size > max(gap.margin, gap.half_width)
        standing = [
            (move, change)
            for move, change in rises
            if move.by > gap.held and move.machine in (None, *(gap.machines or [move.machine]))
        ]
        if not standing:  # Only small moves add up to the gap.
            span = gap.column, gap.held, gap.column
            move = Move(*span, gap.level - gap.size, gap.level, fitted.moves[row][-1].variance)
            standing = [(move, own.change(drift_through(move, move)))]
        move, step = standing[-1] if is_new else max(standing, key=lambda pair: pair[0].size)
        commits, point = (step.from_commit, step.to_commit), fitted.points.item(gap.column)
        can_bisect = can_be_bisected(step)
        return Regression(
            **subject.names(),
            series=index,
            kind=Kind.MEMORY if subject.metric else Kind.SLOWER,
            point=point,
            is_new=is_new,
            machine=self._named(gap.machines),
            before=math.exp(gap.level - gap.size),
            after=math.exp(gap.level),
            change=math.expm1(gap.size),
            change_low=math.expm1(gap.size - gap.half_width),
            change_high=math.expm1(min(gap.size + gap.half_width, 200)),
            step=step,
            seen_once=move.seen_once,
            coincidence=wording.setup_name(move.setup) if move.setup else None,
            from_commit=step.from_commit,
            to_commit=step.to_commit,
            bisect=self._advice.bisect(*commits, state_filters(subject)) if can_bisect else None,
            accept=self._advice.accept_state(point, subject),
        )

    def _lost(self, row: int, loss: Loss, rename: str | None) -> Regression:
        series, points = self._table.series[row], self._machines.points
        before = self._before.losses.get(row)
        causes = {
            Kind.BROKEN: (name.error for name in series.recorded_as),
            Kind.UNTIMED: (name.skip_reason for name in series.recorded_as if not name.error),
        }
        return Regression(
            **series.subject.names(),
            series=row,
            kind=loss.kind,
            point=loss.point,
            is_new=before is None or before.kind is not loss.kind,
            machine=self._named(loss.machines),
            message=next(filter(None, causes.get(loss.kind, ())), None),
            from_commit=points[loss.last_timed].commit,
            to_commit=points[loss.point].commit,
            accept=self._advice.accept_state(loss.point, series.subject),
            rename=rename,
        )

    def _named(self, machines: Sequence[int]) -> str | None:
        return ", ".join(self._machines.names[machine] for machine in machines) or None

    def _renames(self) -> dict[int, str]:
        """By row, the options that would join a missing series to one that began as it ended."""
        table, renames = self._table, dict[int, str]()
        firsts = np.isnan(table.values).argmin(axis=1)
        missing = {row: one for row, one in self.now.losses.items() if one.kind is Kind.MISSING}
        for point in {loss.point for loss in missing.values()}:
            rows = [row for row, loss in missing.items() if loss.point == point]
            began = (firsts > min(missing[row].last_timed for row in rows)) & (firsts <= point)
            gone, come = (
                [table.series[n].name.key for n in own] for own in (rows, np.flatnonzero(began))
            )
            options = renames_between(gone, come)
            renames |= {
                row: options[key] for row, key in zip(rows, gone, strict=True) if key in options
            }
        return renames

    def setup_changes(self) -> list[SetupChange]:
        known: dict[tuple[int, str], SetupChange] = {}
        for fitted in self.now.fitted:
            for one in (*_new_model(fitted), *fitted.setups.changes()):
                known.setdefault((one.point, one.kind), one)
        for one, changes in self._excused.items():
            earlier = known.get((one.point, one.kind), one)
            known[one.point, one.kind] = replace(earlier, changes=(*earlier.changes, *changes))
        return [known[key] for key in sorted(known)]

    def other_findings(self, errors: Sequence[str]) -> Iterator[Finding[Any]]:
        """Every series that is not open, under the one kind that says most about it."""
        values = self._table.values[:, list(self._machines.current.values())]
        is_running = np.asarray(~np.isnan(values).all(axis=1))
        young = sum(self.series[row].noise is None for row in np.flatnonzero(is_running))
        too_few = Kind.BLIND if 2 * young > is_running.sum() else Kind.AMBIGUOUS
        opened = {one.series for one in self.regressions}
        dipped = {one.series for one in self.unconfirmed if one.change < 0}
        by_kind: dict[Kind, list[Any]] = {Kind.UNREAD: list(errors)} if errors else {}
        for row, series in enumerate(self.series):
            gap = self.now.gaps.get(row)
            if row in opened:
                continue
            if not is_running[row]:
                kind = Kind.NEVER_TIMED
            elif row in self._undecided:
                kind = Kind.UNDECIDED
            elif gap and gap.size > 0:
                kind = Kind.ACCEPTED_MEMORY if series.metric else Kind.ACCEPTED
            elif gap:
                kind = Kind.LESS_MEMORY if series.metric else Kind.FASTER
            elif series.noise is None:
                kind = too_few
            else:
                kind = Kind.UNCONFIRMED_FASTER if row in dipped else Kind.SAME
            by_kind.setdefault(kind, []).append(series)
        return (Finding(kind=kind, members=tuple(own)) for kind, own in by_kind.items())


def _new_model(fitted: FittedSeries) -> Iterator[SetupChange]:
    first, model = fitted.points.item(0), fitted.series[0].subject.device
    earlier = (point.devices for point in fitted.machines.points[:first][::-1] if point.devices)
    if model and (before := next(earlier, None)):
        yield SetupChange(point=first, kind="device", before=", ".join(before), after=model)
