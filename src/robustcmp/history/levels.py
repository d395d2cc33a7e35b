"""Each series' level and noise at a point of a store, for comparisons to build on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.fitting import FittedSeries
from robustcmp.history.gathering import Gathered, gather
from robustcmp.history.machines import machines_of
from robustcmp.history.recording import PROCESSOR, Name
from robustcmp.history.series import series_table
from robustcmp.history.timeline import POINTS_TO_HOLD
from robustcmp.judge.profile import Profile, ProfileKey, StateNoise
from robustcmp.model.measurements import Device, Floats
from robustcmp.model.settings import TIMINGS, Settings
from robustcmp.stats.arrays import Indices
from robustcmp.stats.estimate import Spread
from robustcmp.stats.repeats import centre_group, robust_scale
from robustcmp.support.files import PathLike

_RECENT_VALUES = 30  # Noise changes with the code and the machines, so older values do not count.
# A flat series is split with this chance, which only costs its level some precision.
_RISK = 0.001
# A young series has stepped where neighbours differ by this many times the noise of one run.
_YOUNG_STEP = 8.0


class Level(NamedTuple):
    """One series at one point."""

    name: Name  # This is its newest, after renames.
    metric: str | None
    value: float  # It is in seconds or bytes, on that point's machine.
    columns: tuple[int, ...]  # These points are at the same level, the nearest first.
    expected: tuple[float, ...]  # This is the level on the machine of each of those points.
    spread: Spread  # This is the noise of one run, in log time.
    by_machine: dict[str | None, float]  # This is the level on each machine that runs it.
    jump: float = 0.0  # The log change with which the newest point alone began this level.


def levels_at(found: Gathered, request: Request, point: int | None = None) -> list[Level]:
    """Those of the series that a point timed; or, without a point, each at its newest value.

    Steps, drift, disturbed points and the offsets between machines are no part of the noise.
    """
    table = series_table(found, request)
    machines = machines_of(found.readings, table.values)
    levels: list[Level] = []
    for rows in table.by_model() if table.series else ():
        fitted = FittedSeries(table, rows, machines, _RISK)
        for row, inferred in enumerate(table.inferred_noise[rows].tolist()):
            columns = np.flatnonzero(~np.isnan(fitted.measured[row]))
            chosen = columns[-1:] if point is None else columns[fitted.points[columns] == point]
            levels += (_level(fitted, row, column, inferred) for column in chosen.tolist())
    return levels


def _level(fitted: FittedSeries, row: int, column: int, inferred: float) -> Level:
    columns = np.flatnonzero(~np.isnan(fitted.logs[row]))
    logs, ids = (fitted.logs[row] - fitted.offsets[row])[columns], fitted.setups.ids[columns]
    # A point that was set aside has the level of the one before it.
    own = max(int(np.searchsorted(columns, column, "right")) - 1, 0)
    starts = np.isin(columns, [move.column for move in fitted.moves.get(row, ())])
    expected = fitted.fit.levels[row, columns]
    if is_young := len(columns) < 2 * POINTS_TO_HOLD:
        starts[1:] |= np.abs(np.diff(logs)) > _YOUNG_STEP * inferred
    segments = np.cumsum(starts.astype(np.intp))
    alike = np.flatnonzero(segments == segments[own])
    level = float(np.median(logs[alike]) if is_young else expected[own])
    nearest = np.argsort(np.abs(np.arange(len(columns)) - own), kind="stable")
    recent = nearest[:_RECENT_VALUES]
    residuals = logs[recent] if is_young else (logs - expected)[recent]
    spread = _spread(residuals, segments[recent], ids[recent], np.nan_to_num(inferred))
    series, machines = fitted.series[row], fitted.machines
    by_machine = {
        machines.points[fitted.points[one]].machine: math.exp(level + fitted.offsets[row, one])
        for one in _nearest_of_each(fitted, columns[recent])
    }
    same = columns[nearest[np.isin(nearest, alike)]]
    points, on_own = (
        fitted.points[same].tolist(),
        np.exp(level + fitted.offsets[row, same]).tolist(),
    )
    value = math.exp(level + fitted.offsets[row, column])
    is_seen_once = len(alike) == 1 and 0 < own == len(columns) - 1
    jump = level - float(np.median(logs[segments == segments[own - 1]])) if is_seen_once else 0.0
    return Level(
        series.name,
        series.subject.metric,
        value,
        tuple(points),
        tuple(on_own),
        spread,
        by_machine,
        jump,
    )


def _spread(residuals: Floats, segments: Indices, machines: Indices, expected: float) -> Spread:
    """Each machine's values at each level count about their own mean, as in `calibrate`."""
    groups: dict[tuple[int, int], list[float]] = {}
    for key, residual in zip(zip(segments, machines, strict=True), residuals.tolist(), strict=True):
        groups.setdefault(key, []).append(residual)
    scale = robust_scale(list(groups.values()), expected)
    return reduce(Spread.plus, (centre_group(own, scale).spread for own in groups.values()))


def _nearest_of_each(fitted: FittedSeries, columns: Indices) -> Iterator[int]:
    """Of columns in order of distance, the first of each machine in the first one's pool."""
    pooled = columns[fitted.setups.pools[columns] == fitted.setups.pools[columns[0]]]
    yield from pooled[np.unique(fitted.setups.ids[pooled], return_index=True)[1]].tolist()


def profile_from_stores(
    stores: Sequence[PathLike], timings: Sequence[str] = TIMINGS
) -> tuple[Profile, tuple[str, ...]]:
    """Each state's noise as the stores' recent points show it, and warnings."""
    found = gather(stores)
    devices: dict[str, Device] = {}
    learnt: dict[ProfileKey, StateNoise] = {}
    for timing in timings:
        for level in levels_at(found, Request(settings=Settings(timing=timing))):
            name = level.name
            if level.metric is not None or not level.spread.dof:
                continue
            file = name.file if name.in_folder or name.program else None
            quantity = "cpu" if name.quantity == PROCESSOR else name.quantity or timing
            key = replace(name.key, file=file, device=None), quantity
            # Several GPU models share an entry: the noisiest.
            entry = StateNoise.of(level.value, level.spread)
            learnt[key] = max(entry, learnt.get(key, entry), key=lambda one: one.noise)
            if name.device:
                devices[name.device.name] = name.device
    if not learnt:
        raise RobustcmpError("learning noise from a store needs two or more points of one machine")
    left_out = (f"{error}; left out" for error in found.errors)
    return Profile.of(tuple(devices.values()), learnt), (*found.warnings, *left_out)
