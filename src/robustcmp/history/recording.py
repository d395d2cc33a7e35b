"""One recording as a table, with a row for each quantity of each state of each run."""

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
from robustcmp.model.measurements import AxisValue, Device, Floats, Scalar
from robustcmp.model.points import Point
from robustcmp.support.formats import Format, convert
from robustcmp.support.parquet import (
    StoredTable,
    fitting_a_table,
    open_table,
    parquet_bytes,
    with_header,
)

RECORDING: Format[None] = Format("robustcmp-history", 1, "recording")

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
_SETUP = ("device", "cpu", "tool_revision")
_REPEATED = ["label", "commit", "machine", "basis", *_SETUP]  # These read faster as dictionaries.
ROW_SCHEMA = pyarrow.schema({**_NAMES, **_VALUES, **_DETAILS}.items())
SCHEMA = pyarrow.schema([("schema_version", _WHOLE), *_POINT.items(), *ROW_SCHEMA])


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
    quantity: str | None  # a timing or the name of a metric; None for a state without any
    unit: str | None
    error: str | None
    is_averaged: bool

    @property
    def key(self) -> StateKey:
        device = self.device.name if self.device else None
        return StateKey(self.benchmark, self.axes, self.file, device, self.occurrence)


class Values(NamedTuple):
    """The columns of a recording from which a history is judged. NaN is unknown."""

    point: Point
    series_ids: NDArray[np.int64]
    run_ids: NDArray[np.int64]
    # A row each, with the centre of the samples, of the quartiles, and the mean; then the noise.
    numbers: Floats


def identifier(*parts: object) -> int:
    """64 bits that stand for plain values, and are the same on every machine."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)


def to_parquet(point: Point, rows: Sequence[dict[str, Any]] | pyarrow.Table) -> bytes:
    """`rows` have the columns of ROW_SCHEMA."""
    shared = {"schema_version": RECORDING.version} | {name: getattr(point, name) for name in _POINT}
    with fitting_a_table():
        table = (
            rows if isinstance(rows, pyarrow.Table) else pyarrow.Table.from_pylist(rows, ROW_SCHEMA)
        )
        for index, (name, value) in enumerate(shared.items()):
            field = SCHEMA.field(name)
            column = pyarrow.repeat(pyarrow.scalar(value, field.type), len(table))
            table = table.add_column(index, field, column)
    return parquet_bytes(
        with_header(table, RECORDING.stamp({})),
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
        file.require(SCHEMA)
        yield file


def read_values(file: StoredTable) -> Values:
    table = file.read([*_POINT, *_VALUES, *_SETUP])
    label, commit, machine = (table[name][0].as_py() for name in ("label", "commit", "machine"))
    if label is None or table["series_id"].null_count or table["run_id"].null_count:
        raise ValueError("a label or an id is missing")
    devices, cpus, revisions = (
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
    )
    value, noise, mean, q1, median, q3 = (
        table[name].to_numpy() for name in ("value", "noise", "mean", "q1", "median", "q3")
    )
    basis = table["basis"].combine_chunks()
    kinds = [*basis.dictionary.to_pylist(), None]
    codes = basis.indices.fill_null(len(kinds) - 1).to_numpy()
    has_samples, has_spread = (
        np.array([kind in wanted for kind in kinds])[codes]
        for wanted in (["samples"], ["samples", "quartiles"])
    )
    centres = np.where(has_samples, value, np.nan), np.where(has_spread, q1 + median + q3, np.nan)
    numbers = np.column_stack([centres[0], centres[1] / 3, mean, noise])
    numbers[~((numbers >= 0) & (numbers < 1e30))] = np.nan
    return Values(point, table["series_id"].to_numpy(), table["run_id"].to_numpy(), numbers)


def read_names(file: StoredTable, rows: Sequence[int]) -> list[Name]:
    return list(map(_name, file.read(list(_NAMES)).take(rows).to_pylist()))


def _name(row: dict[str, Any]) -> Name:
    for required in "file", "benchmark", "state", "axes", "axis_labels", "occurrence":
        if row[required] is None:
            raise ValueError(f"a {required} is missing")
    device = (
        None if row["device"] is None else _device(row["device"], row["device_properties"] or "{}")
    )
    parts: dict[str, Any] = row | {"axes": _axes(row["axes"], row["axis_labels"]), "device": device}
    return Name(*(parts[name] for name in Name._fields))


@lru_cache(maxsize=4096)  # Timings and programs share their axes.
def _axes(values: str, labels: str) -> tuple[AxisValue, ...]:
    spelt = convert(json.loads(labels), dict[str, str])
    items = convert(json.loads(values), dict[str, Scalar]).items()
    return tuple(AxisValue(name, value, spelt.get(name, str(value))) for name, value in items)


@lru_cache(maxsize=16)
def _device(name: str, properties: str) -> Device:
    return Device(0, name, convert(json.loads(properties), dict[str, Scalar]))
