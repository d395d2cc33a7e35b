"""The series of one GPU model, as tables over the points that measured any of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustcmp.history.gathering import Gathered
from robustcmp.history.series.segments import Flags, Indices
from robustcmp.history.subjects import Member, Roster
from robustcmp.model.measurements import Floats
from robustcmp.model.points import Point


@dataclass(frozen=True)
class Track:
    members: list[Member]
    first_series: int  # the place of the first member among all the series
    columns: Indices  # for each column, the place of its point among all the points
    points: list[Point]
    values: Floats  # NaN where a point has none
    threw: Flags
    errors: dict[int, str]  # by row
    inferred_noise: Floats  # as the newest run of each series suggests; NaN is unknown


def make_tracks(found: Gathered, roster: Roster) -> Iterator[Track]:
    values, threw, inferred = _tables(found, roster)
    models: dict[str | None, list[int]] = {}
    for row in np.flatnonzero(~np.isnan(values).all(axis=1)).tolist():
        models.setdefault(roster.members[row].subject.device, []).append(row)
    first_series = 0
    for rows in models.values():
        columns = np.flatnonzero((~np.isnan(values[rows]) | threw[rows]).any(axis=0))
        yield Track(
            members=[roster.members[row] for row in rows],
            first_series=first_series,
            columns=columns,
            points=[found.readings[column].point for column in columns],
            values=values[rows][:, columns],
            threw=threw[rows][:, columns],
            errors={
                new: roster.errors[old] for new, old in enumerate(rows) if old in roster.errors
            },
            inferred_noise=inferred[rows],
        )
        first_series += len(rows)


def _tables(found: Gathered, roster: Roster) -> tuple[Floats, Flags, Floats]:
    size = len(roster.members)
    is_throw = np.array([name.error is not None for name in found.names])
    # Centres of different kinds differ on skewed samples, so a series takes the best kind that
    # all its runs have.
    lacks = np.zeros((size, 3), bool)
    for reading in found.readings:
        rows = roster.rows[reading.names]
        places, kinds = np.nonzero(np.isnan(reading.numbers[:, :2]))
        counts = (rows[places] >= 0) & ~is_throw[reading.names[places]]
        lacks[rows[places[counts]], kinds[counts]] = True
    kind = lacks.argmin(axis=1)
    values = np.full((len(found.readings), size), np.nan)
    threw, inferred = np.zeros(values.shape, bool), np.full(size, np.nan)
    for column, reading in enumerate(found.readings):
        places = np.flatnonzero(roster.rows[reading.names] >= 0)
        rows = roster.rows[reading.names[places]]
        threw[column, rows[is_throw[reading.names[places]]]] = True
        centres = reading.numbers[places, kind[rows]]
        known = ~np.isnan(centres)
        _put_medians(values[column], rows[known], centres[known])
        inferred[rows[known]] = reading.numbers[places[known], 3]
    return values.T, threw.T, inferred


def _put_medians(target: Floats, rows: Indices, values: Floats) -> None:
    """Repeated runs, and several cards of one model, give a row their median."""
    counts = np.bincount(rows)
    if counts.max(initial=0) > 1:
        ordered, rows = values[np.lexsort((values, rows))], np.flatnonzero(counts)
        starts, counts = (np.cumsum(counts) - counts)[rows], counts[rows]
        values = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    target[rows] = values
