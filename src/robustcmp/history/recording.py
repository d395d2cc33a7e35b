"""One recording as a Parquet table, with a row for each quantity of each state of each run."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from numpy.typing import NDArray

from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import AxisValue, Device, Floats, Host, Scalar
from robustcmp.model.points import Point
from robustcmp.readers.registry import time_bound_of
from robustcmp.support.formats import Format, convert
from robustcmp.support.parquet import (
    StoredTable,
    fitting_a_table,
    open_table,
    parquet_bytes,
    with_header,
)

RECORDING: Format[None] = Format("robustcmp-history", 2, "recording")

SECONDS = "seconds"
PROCESSOR = "processor"  # The time that the CPU worked, where a tool gives it beside the real time.

_TEXT, _NUMBER, _WHOLE, _FLAG = (
    pyarrow.string(),
    pyarrow.float64(),
    pyarrow.int64(),
    pyarrow.bool_(),
)
_POINT = {"label": _TEXT, "commit": _TEXT, "date": pyarrow.timestamp("us", "UTC"), "machine": _TEXT}
_NAMES = {
    **dict.fromkeys(("file", "program"), _TEXT),
    "in_folder": _FLAG,
    **dict.fromkeys(("device", "device_properties", "benchmark", "state"), _TEXT),
    **dict.fromkeys(("axes", "axis_labels"), _TEXT),
    "occurrence": _WHOLE,
    **dict.fromkeys(("quantity", "unit", "error", "skip_reason"), _TEXT),
    "is_averaged": _FLAG,
}
_VALUES = {
    **dict.fromkeys(("series_id", "run_id"), _WHOLE),
    "basis": _TEXT,
    **dict.fromkeys(("value", "noise", "mean", "q1", "median", "q3"), _NUMBER),
}
_HINTS = (
    *("fastest", "slowest", "error", "interquartile_range", "asymmetry", "drift"),
    *("overhead", "cpu_share", "averaged", "jitter_share"),
)
_DETAILS = {
    **dict.fromkeys(("samples", "processes", "device_id"), _WHOLE),
    **dict.fromkeys(("stdev", "clock", "elements", "bytes"), _NUMBER),
    "hints": pyarrow.struct([(name, _NUMBER) for name in _HINTS]),
    "deciles": pyarrow.list_(pyarrow.field("element", pyarrow.float32())),
    **dict.fromkeys(("tool", "tool_revision", "cpu", "gpu_timer", "options"), _TEXT),
}
# A recording of version 1 reads as if these columns were empty.
_SINCE_VERSION_2 = {
    **dict.fromkeys(("program_path", "host_properties"), _TEXT),
    "minimum": _NUMBER,
    "edited": _FLAG,
}
ROW_SCHEMA = pyarrow.schema({**_NAMES, **_VALUES, **_DETAILS, **_SINCE_VERSION_2}.items())
SCHEMA = pyarrow.schema([("schema_version", _WHOLE), *_POINT.items(), *ROW_SCHEMA])

_SETUP = ("device", "cpu", "tool_revision", "host_properties")
_PROGRAM = ("file", "program", "program_path")
_REPEATED = ("label", "commit", "machine", "basis", *_SETUP, *_PROGRAM)


class Name(NamedTuple):
    """What the rows of one `series_id` measure."""

    file: str
    program: str | None
    in_folder: bool
    device: Device | None
    benchmark: str
    state: str
    axes: tuple[AxisValue, ...]
    occurrence: int
    quantity: str | None  # A timing or the name of a metric; None for a state without any.
    unit: str | None
    error: str | None
    is_averaged: bool
    skip_reason: str | None = None
    time_bound: float | None = None  # It was skipped for being shorter than this.

    @property
    def key(self) -> StateKey:
        device = self.device.name if self.device else None
        return StateKey(self.benchmark, self.axes, self.file, device, self.occurrence)


class RunSource(NamedTuple):
    """Where one run came from."""

    file: str
    program: str | None
    path: str | None  # That of the program, which version 1 lacks.


class Values(NamedTuple):
    """The columns of a recording from which a history is judged. NaN is unknown."""

    version: int
    point: Point
    host: Host | None
    series_ids: NDArray[np.int64]
    run_ids: NDArray[np.int64]
    runs: dict[int, RunSource]  # By the run's id.
    # Each row has the centre of the samples, that of the quartiles, the mean, and then the noise.
    numbers: Floats


def identifier(*parts: object) -> int:
    """64 bits that stand for plain values, and are the same on every machine."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)


def to_parquet(point: Point, rows: Sequence[dict[str, Any]] | pyarrow.Table) -> bytes:
    """`rows` have the columns of ROW_SCHEMA."""
    shared = {name: getattr(point, name) for name in (*_POINT, "edited")}
    shared["schema_version"] = RECORDING.version
    with fitting_a_table():
        table = (
            rows if isinstance(rows, pyarrow.Table) else pyarrow.Table.from_pylist(rows, ROW_SCHEMA)
        )
        columns = [
            pyarrow.repeat(pyarrow.scalar(shared[field.name], field.type), len(table))
            if field.name in shared
            else table[field.name]
            for field in SCHEMA
        ]
    return parquet_bytes(
        with_header(pyarrow.table(columns, schema=SCHEMA), RECORDING.stamp({})),
        compression="zstd",
        use_dictionary=[
            field.name for field in SCHEMA if field.type in (_TEXT, _WHOLE, _POINT["date"])
        ],
        write_statistics=list(_POINT),
    )


@contextmanager
def opened(title: str, read: Callable[[], bytes]) -> Iterator[StoredTable]:
    """A checked recording. A fault that is met while using it names the file."""
    with open_table(RECORDING, title, read(), _REPEATED) as file:
        if not file.header["row_count"]:
            raise ValueError("it holds no rows")
        file.require(field for field in SCHEMA if _has(file, field.name))
        yield file


def _has(file: StoredTable, column: str) -> bool:
    return file.header["version"] > 1 or column not in _SINCE_VERSION_2


def read_columns(file: StoredTable, names: Sequence[str]) -> pyarrow.Table:
    table = file.read([name for name in names if _has(file, name)])
    for name in names:
        if not _has(file, name):
            empty = pyarrow.nulls(len(table), _SINCE_VERSION_2[name])
            table = table.append_column(
                name, empty.dictionary_encode() if name in _REPEATED else empty
            )
    return table


def read_values(file: StoredTable) -> Values:
    table = read_columns(file, [*_POINT, "edited", *_VALUES, *_SETUP, *_PROGRAM])
    label, commit, machine, edited = (
        table[name][0].as_py() for name in ("label", "commit", "machine", "edited")
    )
    if label is None or any(table[name].null_count for name in ("series_id", "run_id", "file")):
        raise ValueError("a label, a file or an id is missing")
    devices, cpus, revisions, properties = (
        sorted(table[name].combine_chunks().dictionary.to_pylist()) for name in _SETUP
    )
    date: datetime | None = table["date"].slice(0, 1).cast(pyarrow.timestamp("us"))[0].as_py()
    point = Point(
        label=label,
        commit=commit,
        date=date and date.replace(tzinfo=UTC),
        machine=machine,
        devices=tuple(devices),
        cpu=", ".join(cpus) or None,
        tool_revision=", ".join(revisions) or None,
        edited=bool(edited),
    )
    host = None
    if cpus or properties:
        host = Host(machine, point.cpu, parse_items(properties[0]) if properties else ())
    run_ids = table["run_id"].to_numpy()
    ids, first_rows = np.unique(run_ids, return_index=True)
    sources = zip(*(table[name].take(first_rows).to_pylist() for name in _PROGRAM), strict=True)
    runs = {run: RunSource(*source) for run, source in zip(ids.tolist(), sources, strict=True)}
    series_ids = table["series_id"].to_numpy()
    return Values(file.header["version"], point, host, series_ids, run_ids, runs, _numbers(table))


def _numbers(table: pyarrow.Table) -> Floats:
    value, noise, mean, q1, median, q3 = (
        table[name].to_numpy() for name in ("value", "noise", "mean", "q1", "median", "q3")
    )
    basis = table["basis"].combine_chunks()
    kinds = [*basis.dictionary.to_pylist(), None]
    codes = basis.indices.fill_null(len(kinds) - 1).to_numpy()
    has_samples, has_quartiles = (
        np.array([kind in wanted for kind in kinds])[codes]
        for wanted in (["samples"], ["samples", "quartiles"])
    )
    of_samples = np.where(has_samples, value, np.nan)
    of_quartiles = np.where(has_quartiles, (q1 + median + q3) / 3, np.nan)
    numbers = np.column_stack([of_samples, of_quartiles, mean, noise])
    numbers[~((numbers >= 0) & (numbers < 1e30))] = np.nan
    return numbers


def read_names(file: StoredTable, rows: Sequence[int]) -> list[Name]:
    return list(map(_name, file.read(list(_NAMES)).take(rows).to_pylist()))


def _name(row: dict[str, Any]) -> Name:
    for required in "benchmark", "state", "axes", "axis_labels", "occurrence":
        if row[required] is None:
            raise ValueError(f"a {required} is missing")
    device = None
    if row["device"] is not None:
        device = Device(0, row["device"], dict(parse_items(row["device_properties"])))
    parts: dict[str, Any] = row | {"axes": _axes(row["axes"], row["axis_labels"]), "device": device}
    parts["time_bound"] = time_bound_of(row["skip_reason"])
    return Name(*(parts[name] for name in Name._fields))


@lru_cache(maxsize=4096)  # Timings and programs share their axes.
def _axes(values: str, labels: str) -> tuple[AxisValue, ...]:
    spelt = convert(json.loads(labels), dict[str, str])
    items = parse_items(values)
    return tuple(AxisValue(name, value, spelt.get(name, str(value))) for name, value in items)


@lru_cache(maxsize=64)
def parse_items(cell: str | None) -> tuple[tuple[str, Any], ...]:
    """The items of a cell that holds a JSON object of numbers and texts."""
    return tuple(convert(json.loads(cell or "{}"), dict[str, Scalar]).items())
