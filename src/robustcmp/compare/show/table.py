"""One result by itself as a flat table, with a column for each axis and each metric."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from robustcmp._version import __version__
from robustcmp.compare.stored.table import axis_column
from robustcmp.model.measurements import Device, State
from robustcmp.model.rows import Side
from robustcmp.support.escaping import spreadsheet
from robustcmp.support.formats import Format

if TYPE_CHECKING:
    import pyarrow

RESULTS: Format[None] = Format("robustcmp-results", 1, "table of results")


class ShownState(NamedTuple):
    file: str
    state: State
    device: Device | None
    time: float | None
    side: Side
    notes: tuple[str, ...]


class Survey(NamedTuple):
    states: Sequence[ShownState]
    warnings: Sequence[str]
    errors: Sequence[str]  # These files of a folder could not be read.
    level: str | None = None  # For a store, this names the point that was taken.


class TypedValues(NamedTuple):
    kind: str  # This is the name of the type in Arrow.
    values: list[Any]


_Fields = dict[str, tuple[str, Callable[[ShownState], Any]]]
_IDENTITY: _Fields = {
    "file": ("string", lambda shown: shown.file),
    "benchmark": ("string", lambda shown: shown.state.benchmark),
    "state": ("string", lambda shown: shown.state.name),
    "device": ("int64", lambda shown: shown.state.device),
    "device_name": ("string", lambda shown: shown.side.device_name),
}
_MEASURED: _Fields = {
    "time": ("float64", lambda shown: shown.time),
    "low": ("float64", lambda shown: shown.side.low),
    "high": ("float64", lambda shown: shown.side.high),
    "mean": ("float64", lambda shown: shown.side.mean),
    "runs": ("int64", lambda shown: shown.side.runs),
    "samples": ("int64", lambda shown: shown.side.samples),
    "clock": ("float64", lambda shown: shown.side.clock),
    "declared_elements": ("float64", lambda shown: shown.state.elements),
    "declared_bytes": ("float64", lambda shown: shown.state.bytes),
    "notes": ("string", lambda shown: "; ".join(shown.notes) or None),
}


def columns_of(states: Sequence[ShownState]) -> dict[str, TypedValues]:
    """An axis or a metric whose name is taken gains the prefix `axis_` or `metric_`."""

    def fill(fields: _Fields) -> dict[str, TypedValues]:
        return {
            name: TypedValues(kind, list(map(get, states))) for name, (kind, get) in fields.items()
        }

    def add(prefix: str, name: str, column: TypedValues) -> None:
        while name in columns or name in _MEASURED:
            name = prefix + name
        columns[name] = column

    columns = fill(_IDENTITY)
    axes = [{axis.name: axis.value for axis in shown.state.axes} for shown in states]
    for name in _names(axes):
        add("axis_", name, TypedValues(*axis_column([own.get(name) for own in axes])))
    columns |= fill(_MEASURED)
    metrics = [{one.name: one.value for one in shown.state.metrics} for shown in states]
    for name in _names(metrics):
        add("metric_", name, TypedValues("float64", [values.get(name) for values in metrics]))
    return columns


def _names(records: Iterable[Iterable[str]]) -> Iterable[str]:
    return dict.fromkeys(name for record in records for name in record)


def _rows(columns: dict[str, TypedValues]) -> Iterable[tuple[Any, ...]]:
    return zip(*(column.values for column in columns.values()), strict=True)


def to_csv(states: Sequence[ShownState]) -> str:
    columns, text = columns_of(states), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (columns, *_rows(columns))
    )
    return text.getvalue()


def to_json(survey: Survey) -> str:
    columns = columns_of(survey.states)
    rows = [dict(zip(columns, row, strict=True)) for row in _rows(columns)]
    return RESULTS.to_json(_header(survey) | {"rows": rows})


def to_arrow(states: Sequence[ShownState]) -> "pyarrow.Table":
    import pyarrow

    return pyarrow.table(
        {name: pyarrow.array(values, kind) for name, (kind, values) in columns_of(states).items()}
    )


def to_parquet(survey: Survey) -> bytes:
    from robustcmp.support.parquet import parquet_bytes, with_header

    return parquet_bytes(with_header(to_arrow(survey.states), RESULTS.stamp(_header(survey))))


def _header(survey: Survey) -> dict[str, Any]:
    return {"robustcmp_version": __version__, "warnings": survey.warnings, "errors": survey.errors}
