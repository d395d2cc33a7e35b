"""The long table, in which any tool's timings can be given: one row for each sample.

It has a `benchmark` and a time whose header gives its unit. `run`, `device`, `timing`, `date` and
`commit` are optional, and every other column is an axis.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.model.keys import axes_text
from robustcmp.model.measurements import AxisValue, Device, Floats, Result, State, Timed
from robustcmp.model.settings import TIMINGS
from robustcmp.readers.inline import summarise
from robustcmp.readers.names import typed_axis
from robustcmp.readers.table_columns import Factor, Notation, TableColumns
from robustcmp.readers.table_files import (
    BENCHMARK,
    TIME_HEADERS,
    Cells,
    is_own_table,
    not_a_table,
    time_columns,
    words_of,
)
from robustcmp.readers.values import as_date
from robustcmp.support import units

MAX_STATES = 1_000_000  # All the runs of a table count together.

_COUNTER_NAME = re.compile(
    r"(index|idx|level 0|i|sample|iteration|iter|rep|repeat|repetition|trial)( i[a-z]+| n[a-z]*)?"
)
# A profiler gives each launch these as whole numbers, which nothing else tells from sizes.
_PER_SAMPLE_WORDS = {"start", "end", "timestamp", "id", "corrid", "cycles"}
_FEWEST_TO_COUNT = 5  # Fewer consecutive numbers are as likely to be the values of an axis.
_FEWEST_MEASURED = 20  # A float axis with more values than this is rare.
# A tool that gives fewer samples has averaged many calls into each, as do_bench does by default.
_FEWEST_SINGLE_CALLS = 5
_INFINITE = "its time is infinite"
_UNNAMED_GPU = re.compile(r"(?i)(?:cuda|gpu)?:?(\d{0,4})")
_HOST = re.compile(r"(?i)cpu(:?0)?")
_HOST_CLOCK_WORDS = {"cpu", "host", "wall"}


def read(path: Path, cells: Cells) -> list[Result]:
    """One result for each run of each date and commit, in the order in which they first appear."""
    names = [str(name).strip() for name in cells.frame.columns]
    if not any(name.casefold() == BENCHMARK for name in names):
        raise not_a_table(path)
    if is_own_table(names):
        raise NotAResultError(
            f"{path}: is a table that robustcmp saved, which holds no samples; "
            "`robustcmp report` opens a report saved as Parquet, and `history` a recording"
        )
    if not time_columns(names):
        raise NotAResultError(
            f"{path}: has no column of times; name it with its unit: {TIME_HEADERS}"
        )
    try:
        return _results(path, TableColumns(cells))
    except ValueError as error:
        raise RobustcmpError(f"{path}: {error}") from None


def _results(path: Path, table: TableColumns) -> list[Result]:
    times, notation = table.seconds()
    benchmark, run = table.column(BENCHMARK, _benchmark), table.column("run", str)
    date, commit = table.column("date", _date), table.column("commit", str)
    device, timing = table.column("device", str), _timings(table)
    axes = [_axis(table, name, notation) for name in table.axis_names]
    for name, column in ("run", run), ("date", date):
        _require_filled(table, name, column)
    runs = _combined([date, commit, run])
    states = _combined([runs, benchmark, device, *axes])
    series = _combined([states, timing])
    _require_axes(table.axis_names, axes, date, len(times) / len(series.values))
    if len(states.values) > MAX_STATES:
        raise ValueError(f"is over the limit of {MAX_STATES:,} states in all its runs")

    timed: list[dict[str, Floats]] = [{} for _ in states.values]
    ordered = times[np.argsort(series.codes, kind="stable")]
    for row, (start, end) in zip(
        series.values, pairwise([0, *np.bincount(series.codes).cumsum()]), strict=True
    ):
        timed[states.codes[row]][timing.at(row)] = ordered[start:end]
    gpus = {
        device.at(row)
        for row, own in zip(states.values, timed, strict=True)
        if own.keys() != {"cpu"}
    }
    devices = _devices(gpus)
    found: list[list[State]] = [[] for _ in runs.values]
    for row, own in zip(states.values, timed, strict=True):
        values = tuple(value for axis in axes if (value := axis.at(row)))
        state = _state(benchmark.at(row), values, device.at(row), devices, own)
        found[runs.codes[row]].append(state)

    common = Result(
        path=path,
        tool="table",
        devices={one.id: one for one in devices.values()},
        states=(),
        warnings=tuple(_warnings(path, table, times)),
        is_dated_point=any(date.values) or any(commit.values),
    )
    return [
        common._replace(
            path=Path(f"{path} (the run from {table.place(row)})") if len(found) > 1 else path,
            states=tuple(own),
            date=date.at(row),
            commit=commit.at(row) or None,
        )
        for row, own in zip(runs.values, found, strict=True)
    ]


def _timings(table: TableColumns) -> Factor[str]:
    """Where none is given, the timing is `gpu`, unless the device or the time's header differs."""
    given = table.column("timing", _timing)
    has_host_clock = not _HOST_CLOCK_WORDS.isdisjoint(words_of(table.time))
    is_host = table.column("device", lambda text: has_host_clock or bool(_HOST.fullmatch(text)))
    default = np.where(is_host.values, TIMINGS.index("cpu"), TIMINGS.index("gpu"))[is_host.codes]
    stated = np.array([TIMINGS.index(one) if one else -1 for one in given.values])[given.codes]
    return Factor(TIMINGS, np.where(stated < 0, default, stated))


def _combined(columns: Sequence[Factor[Any]]) -> Factor[int]:
    """The distinct combinations of these columns. The value of each is its first row."""
    codes = columns[0].codes
    for column in columns[1:]:
        if len(column.values) > 1:
            codes = pandas.factorize(codes * len(column.values) + column.codes)[0]
    # Codes count up in the order of first appearance.
    return Factor(np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1)).tolist(), codes)


def _state(
    benchmark: str,
    axes: tuple[AxisValue, ...],
    device: str,
    gpus: Mapping[str, Device],
    samples: Mapping[str, Floats],
) -> State:
    is_on_host = samples.keys() == {"cpu"}
    if is_on_host and device and not _HOST.fullmatch(device):
        # A state on the host has no device, so only an axis can keep two devices apart.
        axes = (*axes, AxisValue("device", device, device))
    identity = benchmark, axes_text(axes), None if is_on_host else gpus[device].id, axes
    timed: dict[str, Timed] = {}
    for timing, times in samples.items():
        if not np.isfinite(times).all():
            if np.isinf(times).any():  # This is how autotuners mark a configuration that fails.
                return State(*identity, skip_reason=_INFINITE, error=_INFINITE)
            times = times[~np.isnan(times)]
        if len(times):
            timed[timing] = summarise(times)
    if not timed:
        return State(*identity, skip_reason="its time is empty")
    gpu, cpu, batch = (timed[name].summary if name in timed else None for name in TIMINGS)
    sampled = timed.get("cpu" if is_on_host else "gpu")
    return State(
        *identity,
        gpu=gpu,
        cpu=cpu,
        batch=batch,
        times=sampled and sampled.samples,
        is_averaged=max(map(len, samples.values())) < _FEWEST_SINGLE_CALLS,
    )


def _devices(labels: set[str]) -> dict[str, Device]:
    """Ids such as `cuda:1` are kept. Names are numbered in order, so that two tables agree."""
    ids = {label: found[1] for label in labels if (found := _UNNAMED_GPU.fullmatch(label))}
    if len(ids) == len(labels):
        return {label: Device(int(id or 0), "GPU", {}) for label, id in ids.items()}
    return {label: Device(id, label or "GPU", {}) for id, label in enumerate(sorted(labels))}


def _warnings(path: Path, table: TableColumns, times: Floats) -> Iterator[str]:
    if (empty := np.isnan(times)).any():
        rows = units.count(int(empty.sum()), "row")
        yield f"{path}: left out {rows} without a time, from {table.place(empty.argmax())} on"


def _axis(table: TableColumns, name: str, notation: Notation) -> Factor[AxisValue | None]:
    texts = table.column(name, str).values
    numbers = {text: notation.plain(text) or text for text in texts}
    fractions = Counter(typed_axis(name, text).value for text in set(numbers.values()))

    def parse(text: str) -> AxisValue | None:
        if text.casefold() in ("true", "false"):  # A spreadsheet saves them in capitals.
            text = text.capitalize()
        value = typed_axis(name, numbers.get(text, text)).value
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)  # pandas turns whole numbers into floats beside an empty cell.
        elif isinstance(value, str) or fractions[value] > 1:  # Version 3.10 is not 3.1.
            value = text
        # 128,256 may be a number or a shape, so it is shown as it was written.
        label = text if notation.thousands in text else str(value)
        return AxisValue(name, value, label) if text else None

    return table.column(name, parse)


def _require_filled(table: TableColumns, name: str, column: Factor[Any]) -> None:
    """Rows under a spreadsheet's merged cell are saved empty, and would pass for another run."""
    is_empty = np.array([not value for value in column.values])
    if is_empty.any() and not is_empty.all():
        place = table.place(is_empty[column.codes].argmax())
        raise ValueError(f"{place}: the {name} is empty, though other rows have one")


def _require_axes(
    names: Sequence[str],
    axes: Sequence[Factor[AxisValue | None]],
    date: Factor[datetime | None],
    samples: float,
) -> None:
    """Refuse a column that changes from sample to sample, as it would make each a state.

    `samples` is the mean number of samples that the columns leave to a state in one run.
    """
    is_thin = samples < 2
    measurements = []
    for name, column in zip(names, axes, strict=True):
        values = [axis.value for axis in column.values if axis]
        whole = [value for value in values if isinstance(value, int)]
        # There may be gaps, where rows were removed.
        counts = len(whole) == len(values) > 1 and max(whole) - min(whole) < 1.5 * len(whole)
        is_named_so = _COUNTER_NAME.fullmatch(" ".join(words_of(name))) and len(whole) > samples
        if counts and (is_named_so or (is_thin and len(whole) >= _FEWEST_TO_COUNT)):
            raise ValueError(
                f"the column {name!r} only numbers the samples, so each would be a state of its "
                "own; drop it, or rename it to `run` if it numbers processes. If it is an axis, "
                f"write its values as text, such as {name[0]}{whole[0]}"
            )
        measured = sum(isinstance(value, float) or bool(as_date(value)) for value in values)
        if not _PER_SAMPLE_WORDS.isdisjoint(words_of(name)):
            measured += len(whole)
        if is_thin and measured >= max(_FEWEST_MEASURED, len(column.codes) / 10):
            measurements.append(name)
    if measurements:
        raise ValueError(
            f"the column {measurements[0]!r} changes from sample to sample, so it is no axis; "
            f"drop {' and '.join(['it', *map(repr, measurements[1:])])}"
        )
    dates = sorted(one.timestamp() for one in date.values if one)
    if is_thin and len(dates) >= _FEWEST_TO_COUNT and np.median(np.diff(dates)) < 60:
        raise ValueError("the date changes from sample to sample; give each point a single date")


def _benchmark(text: str) -> str:
    if not text:
        raise ValueError("the benchmark is empty")
    return text


def _timing(text: str) -> str:
    if text and text.casefold() not in TIMINGS:
        raise ValueError(f"the timing {text[:50]!r} is not one of {', '.join(TIMINGS)}")
    return text.casefold()


def _date(text: str) -> datetime | None:
    if (date := as_date(text)) is None and text:
        raise ValueError(f"the date {text[:50]!r} is not written as 2026-01-31 or 2026-01-31T23:00")
    return date
