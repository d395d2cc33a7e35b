"""Each series' level and noise at a point of a store, for comparisons to build on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from statistics import median
from typing import NamedTuple

import numpy as np

from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.fitting import FittedSeries
from robustcmp.history.gathering import RecordedPoints, gather
from robustcmp.history.machines import machines_of
from robustcmp.history.recording import PROCESSOR, Name
from robustcmp.history.series import series_table
from robustcmp.history.timeline import POINTS_TO_MATURE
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
# A point stands apart if it is this many deviations from its level,
_SPIKE = 7.0
_DISTURBED = 3.0  # or this many where most series jumped with it.


class OnMachine(NamedTuple):
    """A level on one machine, in seconds or bytes."""

    value: float  # This allows for all that the changes of machine on the way plausibly did,
    if_all_machine: float  # and this for all that happened at those changes.
    is_running: bool  # If not, it has been replaced.


class Level(NamedTuple):
    """One series at one point. A jump that this point alone shows is no part of its level."""

    name: Name  # This is its newest, after renames.
    metric: str | None
    value: float  # It is in seconds or bytes, on that point's machine.
    columns: tuple[int, ...]  # These points are at the same level, the nearest first.
    expected: tuple[float, ...]  # This is the level on the machine of each of those points.
    spread: Spread  # This is the noise of one run, in log time.
    by_machine: dict[str | None, OnMachine]
    jump: float  # This is how far the point lies from the level in log time, if clearly.
    is_unconfirmed: bool  # That jump is unlike past spikes, and no later point tells if it lasts.


def levels_at(found: RecordedPoints, request: Request, point: int | None = None) -> list[Level]:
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
    segments, path = _segments(fitted, row, columns, logs, inferred)
    nearest = np.argsort(np.abs(np.arange(len(columns)) - own), kind="stable")
    recent = nearest[:_RECENT_VALUES]
    spread = _spread((logs - path)[recent], segments[recent], ids[recent], np.nan_to_num(inferred))
    is_set_aside = columns[own] != column
    is_last = own == len(columns) - 1
    is_seen_once = is_last and own > 0 and segments[own] != segments[own - 1] and not is_set_aside
    # A jump that came with a new machine may be that machine's level.
    is_seen_once &= fitted.setups.pools[columns[own]] == fitted.setups.pools[columns[own - 1]]
    own -= is_seen_once
    level = path.item(own)
    jump = fitted.measured.item(row, column) - fitted.offsets.item(row, column) - level
    noise = math.sqrt(spread.squares / spread.dof) if spread.dof else np.nan_to_num(inferred)
    least = max(fitted.margins.item(row), (_DISTURBED if is_set_aside else _SPIKE) * noise)
    is_jump = is_seen_once or abs(jump) > least
    same = columns[nearest[segments[nearest] == segments[own]]]
    return Level(
        name=fitted.series[row].name,
        metric=fitted.series[row].subject.metric,
        value=math.exp(level + fitted.offsets[row, column]),
        columns=tuple(fitted.points[same].tolist()),
        expected=tuple(np.exp(level + fitted.offsets[row, same]).tolist()),
        spread=spread,
        by_machine=_by_machine(fitted, row, columns, path, own),
        jump=jump if is_jump else 0.0,
        is_unconfirmed=is_seen_once or (is_last and is_set_aside),
    )


def _segments(
    fitted: FittedSeries, row: int, columns: Indices, logs: Floats, inferred: float
) -> tuple[Indices, Floats]:
    """For each value of a series, the number of the level that it belongs to, and that level."""
    starts = np.isin(columns, [move.column for move in fitted.moves.get(row, ())])
    if len(columns) >= POINTS_TO_MATURE:
        return np.cumsum(starts, dtype=np.intp), fitted.fit.levels[row, columns]
    starts[1:] |= np.abs(np.diff(logs)) > _YOUNG_STEP * inferred
    segments = np.cumsum(starts, dtype=np.intp)
    return segments, np.array([median(logs[segments == one].tolist()) for one in segments])


def _by_machine(
    fitted: FittedSeries, row: int, columns: Indices, path: Floats, own: int
) -> dict[str | None, OnMachine]:
    """The level at `columns[own]`, carried over to each machine that has run the series."""
    setups, machines = fitted.setups, fitted.machines
    is_switch = np.diff(setups.pools[columns], prepend=setups.pools[columns[0]]) != 0
    whole = np.cumsum(np.diff(path, prepend=path[0]) * is_switch)
    excused = np.zeros(len(columns))
    for move in fitted.moves.get(row, ()):
        if move.setup and move.setup.kind != "version" and move.machine is None:
            excused[columns >= move.column] += move.excused
    nearest = np.argsort(np.abs(np.arange(len(columns)) - own), kind="stable")
    found: dict[str | None, OnMachine] = {}
    for index in nearest[np.sort(np.unique(setups.ids[columns[nearest]], return_index=True)[1])]:
        column = columns[index]
        level = path[own] + fitted.offsets[row, column]
        # Within a pool the offsets say it all, whatever other machines came between.
        is_apart = setups.pools[column] != setups.pools[columns[own]]
        value, if_all = (
            math.exp(level + is_apart * (sums[index] - sums[own])) for sums in (excused, whole)
        )
        is_running = setups.ids[column] in machines.current
        name = machines.points[fitted.points[column]].machine
        # A name may have had several CPUs, of which the running one counts.
        if name not in found or (is_running and not found[name].is_running):
            found[name] = OnMachine(value, if_all, is_running)
    # The only point of a new machine is set aside if it is implausibly slow.
    for column in np.flatnonzero(~np.isnan(fitted.measured[row, columns[-1] :])) + columns[-1]:
        shift = fitted.measured[row, column] - path[-1] + whole[-1] - whole[own]
        value, if_all = np.exp(path[own] + np.array([excused[-1] - excused[own], shift])).tolist()
        name = machines.points[fitted.points[column]].machine
        found.setdefault(name, OnMachine(value, if_all, setups.ids[column] in machines.current))
    return found


def _spread(residuals: Floats, segments: Indices, machines: Indices, expected: float) -> Spread:
    """Each machine's values at each level count about their own mean, as in `calibrate`."""
    groups: dict[tuple[int, int], list[float]] = {}
    for key, residual in zip(zip(segments, machines, strict=True), residuals.tolist(), strict=True):
        groups.setdefault(key, []).append(residual)
    scale = robust_scale(list(groups.values()), expected)
    return reduce(Spread.plus, (centre_group(own, scale).spread for own in groups.values()))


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
