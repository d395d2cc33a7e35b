"""A track with its machines' offsets, its disturbed points and its levels found."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustcmp.history.recording import PROCESSOR
from robustcmp.history.series.levels import Levels, find_levels
from robustcmp.history.series.tables import excursions, row_medians
from robustcmp.history.setups import Setups
from robustcmp.history.subjects import Member
from robustcmp.history.timeline import Disturbance
from robustcmp.history.tracks import Track
from robustcmp.judge.decide import margin_at
from robustcmp.model.measurements import Floats
from robustcmp.model.settings import Settings

_BLOCK_VALUES = 100_000  # Series are fitted this many values at a time, to bound the memory.
_FEWEST_WITNESSES = 3  # series, to tell a disturbed point from an outlier


@dataclass(frozen=True)
class Fitted:
    track: Track
    setups: Setups
    bases: Floats  # each series' typical log value
    logs: Floats  # less the base and the machine's offset; NaN at disturbed points
    disturbed: list[Disturbance]
    blocks: list[tuple[int, Levels]]  # each with the row of its first series

    def levels(self) -> Floats:
        """Each series' level in `logs`. It carries on over a gap, but not beyond the values."""
        table = np.full(self.logs.shape, np.nan)
        for first, levels in self.blocks:
            series = levels.fit.series
            table[first + series.rows, series.times.astype(np.intp)] = levels.fit.fitted
        known = np.where(np.isnan(table), 0, np.arange(len(self.track.points)))
        table = np.take_along_axis(table, np.maximum.accumulate(known, axis=1), axis=1)
        return np.where(np.isnan(self.track.values), np.nan, table)


def margin_of(member: Member, settings: Settings, level: float) -> float:
    """The change that matters to a series at this level, as a share of it."""
    settings = member.overrides.settings(settings)
    if member.subject.metric is not None:
        return settings.margin
    timing = "cpu" if member.name.quantity in ("cpu", PROCESSOR) else "gpu"
    return margin_at(settings, level, timing, member.name.is_averaged)


def fit_track(track: Track, settings: Settings, risk: float) -> Fitted:
    """`risk` is the chance that one flat series may be found to change."""
    is_time = np.array([member.subject.metric is None for member in track.members])
    # No bytes at all count as one, which has a logarithm.
    logs = np.log(np.maximum(track.values, np.where(is_time, 1e-30, 1.0)[:, None]))
    bases = row_medians(logs)
    logs -= bases[:, None]
    setups = Setups(track, logs)
    logs -= setups.offsets[:, setups.machines]
    typical = zip(track.members, np.exp(bases).tolist(), strict=True)
    margins = np.log1p([margin_of(member, settings, level) for member, level in typical])
    disturbed = []
    for column, share, change in _disturbed(logs[is_time], margins[is_time]):
        # Memory is not disturbed by a busy host, and no series may lose its only values.
        keeps_others = (~np.isnan(logs)).sum(axis=1) > 1
        logs[is_time & keeps_others, column] = np.nan
        if not setups.is_guest(column):  # That is told as a change of machine.
            point = int(track.columns[column])
            disturbed.append(Disturbance(point=point, share=share, change=change))
    blocks = [(rows.start, find_levels(logs[rows], risk)) for rows in _blocks(logs)]
    return Fitted(track, setups, bases, logs, disturbed, blocks)


def _blocks(table: Floats) -> Iterator[slice]:
    count = min(-(-table.size // _BLOCK_VALUES), len(table))
    return (slice(n * len(table) // count, (n + 1) * len(table) // count) for n in range(count))


def _disturbed(logs: Floats, margins: Floats) -> Iterator[tuple[int, float, float]]:
    """The columns at which most series jump one way and come back; what share, and how far."""
    if len(logs) < _FEWEST_WITNESSES:
        return
    away = np.vstack([excursions(logs[rows], margins[rows]) for rows in _blocks(logs)])
    present = (~np.isnan(away)).sum(axis=0)
    is_slow, is_fast = (
        (2 * count > present) & (count >= _FEWEST_WITNESSES)
        for count in ((away > 0).sum(axis=0), (away < 0).sum(axis=0))
    )
    # An ordinary point between slow ones only looks fast.
    is_fast[1:] &= ~is_slow[:-1]
    is_fast[:-1] &= ~is_slow[1:]
    for column in np.flatnonzero(is_slow | is_fast).tolist():
        jumps = away[away[:, column] * (1 if is_slow[column] else -1) > 0, column]
        yield column, float(len(jumps) / present[column]), float(np.expm1(np.median(jumps)))
