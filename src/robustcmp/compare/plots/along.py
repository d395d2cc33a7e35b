"""The plots of `--plot-along`: both sides' times against an axis, over their changes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from robustcmp.compare.displays.captions import joined
from robustcmp.errors import RobustcmpError
from robustcmp.findings.rows import urgency
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.rows import Row
from robustcmp.output.plots import MARKERS, Changes, Theme, scale_changes, set_heading
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

Listed = tuple[Sequence[int], Sequence[int]]  # These are the device ids given for each side.

_MOST_TICKS = 10
_LONGEST_LABEL = 60
_SIDESTEP = 0.007  # This share of the axis lies between two series' whiskers at one value.


class Sweep(NamedTuple):
    """The rows of one benchmark on one pair of devices."""

    axis: str
    pair: int  # It counts the benchmark's pairs of devices from 0.
    rows: Sequence[Row]


def sweeps(rows: Iterable[Row], axis: str, listed: Listed = ((), ())) -> Iterator[Sweep]:
    benchmarks: dict[object, dict[object, list[Row]]] = {}
    for row in rows:
        pairs = benchmarks.setdefault((row.file, row.benchmark), {})
        members = pairs.setdefault((row.ref_device, row.cmp_device), [])
        if _is_timed(row) and _position(row, axis) > 0:
            members.append(row)
    for pairs in benchmarks.values():
        for number, own in enumerate(pairs.values()):
            if own:
                yield Sweep(axis, next(_places_in(listed, own[0]), number), own)


def _places_in(listed: Listed, row: Row) -> Iterator[int]:
    for place, (ref, cmp) in enumerate(zip_longest(*listed)):
        if ref in (None, row.ref_device) and cmp in (None, row.cmp_device):
            yield place


def require_plottable(rows: Sequence[Row], axis: str) -> None:
    """Name the timed rows that `sweeps` had to leave out."""
    if not (left_out := [row for row in rows if _is_timed(row) and not _position(row, axis) > 0]):
        return
    first = left_out[0]
    if axis in first.axes:
        cause = f"has {axis}={first.axis_labels[axis]}, which is not a positive number"
    else:
        cause = f"has no such axis (it has {', '.join(first.axes) or 'none'})"
    raise RobustcmpError(
        f"--plot-along {axis}: {first.benchmark} {cause}; "
        f"{units.count(len(left_out), 'row')} not plotted; choose rows with -b or -a"
    )


def draw_sweep(sweep: Sweep, interval: str, figure: Figure, theme: Theme) -> None:
    series: dict[str, list[Row]] = {}
    for row in sorted(sweep.rows, key=lambda row: _position(row, sweep.axis)):
        series.setdefault(axes_caption(row, without=sweep.axis), []).append(row)
    urgent = sorted(series, key=lambda name: min(map(urgency, series[name])))[: len(theme.series)]
    colors = dict(zip((name for name in series if name in urgent), theme.series, strict=False))
    labels = {name: shorten(name, _LONGEST_LABEL) for name in colors if name}
    figure.set_size_inches(8.5 + 0.07 * max([14, *map(len, labels.values())]), 6.4)
    times, changes = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    positions = [_position(row, sweep.axis) for row in sweep.rows]
    step = max(max(positions) / min(positions), 1.01) ** _SIDESTEP
    for index, (name, color) in enumerate(colors.items()):
        _draw_times(times, series[name], sweep.axis, color, theme)
        shift = step ** (index - (len(colors) - 1) / 2)
        _draw_changes(changes, series[name], sweep.axis, color, shift)
    key = [Line2D([], [], color=colors[name], linewidth=3, label=labels[name]) for name in labels]
    if others := [rows for name, rows in series.items() if name not in colors]:
        _draw_others(times, changes, others, sweep.axis, theme)
        key.append(Line2D([], [], color=theme.rule, label=f"{len(others):,} less urgent"))
    key += [
        Line2D([], [], color=theme.faint, linestyle="--", marker="o", mfc=theme.paper, label="ref"),
        Line2D([], [], color=theme.faint, marker=".", label="cmp"),
    ]
    statuses = {row.status for name in colors for row in series[name]}
    marks = [
        Line2D([], [], color=theme.faint, linestyle="", marker=marker, label=status.value)
        for status, marker in MARKERS.items()
        if status in statuses
    ]
    for axes, handles in (times, key), (changes, marks):
        # Given apart, or a label that starts with an underscore would be left out.
        names = [str(handle.get_label()) for handle in handles]
        axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1))
    _scale_times(times)
    scale_changes(changes, "y", Changes.of(sweep.rows), 8)
    _scale_positions(changes, sweep)
    has_margin = _draw_margin(changes, sweep, theme)
    first = sweep.rows[0]
    set_heading(figure, shorten(plain(first.benchmark), 80))
    times.set_title(shorten(plain(joined([devices_of(first), first.file])), 100))
    changes.set_title(f"Change. Whiskers: {interval}.{' Shaded: the margin.' * has_margin}")


def _is_timed(row: Row) -> bool:
    return bool(row.ref_time and row.cmp_time)


def _position(row: Row, axis: str) -> float:
    """NaN where the row has no finite number on this axis. A type axis holds numbers as text."""
    try:
        value = float(row.axes[axis])
    except (KeyError, ValueError, OverflowError):
        return math.nan
    return value if math.isfinite(value) else math.nan


def _draw_times(axes: Axes, rows: Sequence[Row], axis: str, color: str, theme: Theme) -> None:
    positions = [_position(row, axis) for row in rows]
    ref = np.array([(row.ref_time, row.ref.low, row.ref.high) for row in rows], float).T
    cmp = np.array([(row.cmp_time, row.cmp.low, row.cmp.high) for row in rows], float).T
    axes.plot(positions, ref[0], "--o", color=color, linewidth=1, mfc=theme.paper)
    axes.plot(positions, cmp[0], ".-", color=color, linewidth=1.4)
    for time, low, high in ref, cmp:
        floor = np.maximum(low, time / 10)  # A deviation can reach below zero.
        axes.fill_between(positions, floor, high, color=color, alpha=0.14, linewidth=0)


def _draw_changes(axes: Axes, rows: Sequence[Row], axis: str, color: str, shift: float) -> None:
    positions, changes = shift * np.array([_position(row, axis) for row in rows]), Changes.of(rows)
    axes.plot(positions, changes.value, color=color, linewidth=0.8, alpha=0.6)
    axes.vlines(positions, changes.low, changes.high, color, linewidth=1.2)
    for status, marker in MARKERS.items():
        chosen = np.array([row.status is status for row in rows])
        axes.plot(positions[chosen], changes.value[chosen], marker, color=color, markersize=5.5)


def _draw_others(
    times: Axes, changes: Axes, series: Sequence[Sequence[Row]], axis: str, theme: Theme
) -> None:
    positions = [[_position(row, axis) for row in rows] for rows in series]
    cmp_times = [np.array([row.cmp_time for row in rows], float) for rows in series]
    ratios = [Changes.of(rows).value for rows in series]
    for axes, heights in (times, cmp_times), (changes, ratios):
        lines = [np.column_stack(line) for line in zip(positions, heights, strict=True)]
        axes.add_collection(LineCollection(lines, colors=theme.rule, linewidths=0.8, zorder=1))
        axes.plot(*np.concatenate(lines).T, ".", color=theme.rule, markersize=3, zorder=1)


def _draw_margin(axes: Axes, sweep: Sweep, theme: Theme) -> bool:
    """Shade what is within the margin for every series; it is wider for short times."""
    least: dict[float, float] = {}
    for row in sweep.rows:
        if row.margin:
            position = _position(row, sweep.axis)
            least[position] = min(least.get(position, math.inf), math.log1p(row.margin))
    axes.axhline(0, color=theme.faint, linewidth=0.8)
    if least:
        left, right = axes.get_xlim()
        positions = [left, *sorted(least), right]
        margins = np.pad([least[position] for position in sorted(least)], 1, "edge")
        axes.fill_between(positions, -margins, margins, color=theme.faint, alpha=0.14, linewidth=0)
        axes.set_xlim(left, right)
    return bool(least)


def _scale_times(axes: Axes) -> None:
    axes.set_yscale("log")
    least, most = axes.get_ylim()
    if most / least < 5:
        axes.yaxis.set_major_locator(MaxNLocator(6))
    else:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if most / least < 1e3 else (1,)))
    axes.yaxis.set_major_formatter(FuncFormatter(_time_label))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.grid(visible=True)


def _time_label(seconds: float, _: int) -> str:
    unit, scale = units.time_unit(seconds)
    return f"{seconds * scale:g} {unit}"


def _scale_positions(axes: Axes, sweep: Sweep) -> None:
    labels = {_position(row, sweep.axis): row.axis_labels[sweep.axis] for row in sweep.rows}
    room = math.log(max(labels) / min(labels)) / (_MOST_TICKS + 2)
    ticks: list[float] = []
    for position in sorted(labels):
        if not ticks or math.log(position / ticks[-1]) > room:
            ticks.append(position)
    axes.set_xscale("log")
    axes.set_xticks(ticks, [shorten(plain(labels[tick]), 12) for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(shorten(plain(sweep.axis), 80))
