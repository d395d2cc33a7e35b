"""A report as one flat table, whose columns do not depend on the axes."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

from robustcmp.compare.report import Report
from robustcmp.compare.stored.report import REPORT, to_document
from robustcmp.model.measurements import Scalar
from robustcmp.model.rows import Row, Side
from robustcmp.support.escaping import json_text, spreadsheet
from robustcmp.support.formats import stored_fields
from robustcmp.support.frozen import FrozenDict

_SIDES = ("ref", "cmp")


class _Field(NamedTuple):
    side: str | None  # It is None for a field of the row itself.
    field: str
    kind: str  # This is Arrow's name of the type.
    is_json: bool  # A field with several values is stored as JSON text.


def _columns_of(record: type, side: str | None = None) -> dict[str, _Field]:
    arrow_types = {int: "int64", float: "float64", bool: "bool"}
    columns = {}
    for name, annotation in stored_fields(record).items():
        held = get_args(annotation)[0] if isinstance(annotation, UnionType) else annotation
        is_json = get_origin(held) in (tuple, FrozenDict) or is_dataclass(held)
        if name not in _SIDES:
            column = _Field(side, name, arrow_types.get(held, "string"), is_json)
            columns[f"{side}_{name}" if side else name] = column
    return columns


_FIELDS = _columns_of(Row) | _columns_of(Side, "ref") | _columns_of(Side, "cmp")


def _of_sides(names: str) -> list[str]:
    return [f"{side}_{name}" for side in _SIDES for name in names.split()]


_VERSION_1 = (
    *("schema_version", "label", "file", "benchmark", "state", "axes", "axis_labels", "occurrence"),
    *("ref_device", "cmp_device", "timing", "status", "legacy_status", "reason", "message"),
    *("remedy", "ref_time", "cmp_time", "difference", "change", "change_low", "change_high"),
    *("margin", "p_value"),
    *_of_sides("device_name runs samples low high noise mean mean_noise clock bytes_per_second"),
    *("settings", "robustcmp_version"),
)
_VERSION_2 = (
    *_VERSION_1,
    *("confirmed", "same_bound", "noise_source", "shape", "schedule", "accepted"),
    *("policy_reason", "metrics"),
    *_of_sides("run_times odd_runs fault"),
)
# Each version adds its columns at the end, so the others keep their places for readers of CSV.
COLUMNS = (
    dict.fromkeys(_VERSION_2, "string")
    | {"schema_version": "int64"}
    | {name: column.kind for name, column in _FIELDS.items()}
)
COLUMNS_BY_VERSION = {1: _VERSION_1, 2: _VERSION_2, 3: tuple(COLUMNS)}


def flatten(document: dict[str, Any]) -> list[dict[str, Any]]:
    """One record for each row of a stored report."""
    common = {
        "schema_version": REPORT.version,
        "settings": json_text(document["settings"]),
        "robustcmp_version": document["robustcmp_version"],
    }
    rows = document["rows"]
    if not any(row["label"] for row in rows):  # Merged rows keep their own labels.
        common["label"] = document["label"]
    return [{name: _cell(row, column) for name, column in _FIELDS.items()} | common for row in rows]


def _cell(row: dict[str, Any], column: _Field) -> Any:
    value = (row[column.side] if column.side else row)[column.field]
    return json_text(value) if column.is_json and value is not None else value


def unflatten(record: dict[str, Any]) -> dict[str, Any]:
    """The stored row that a record came from. It lacks the fields that its version lacks."""
    row: dict[str, Any] = {side: {} for side in _SIDES}
    for name, value in record.items():
        if column := _FIELDS.get(name):
            holder = row[column.side] if column.side else row
            holder[column.field] = json.loads(value or "null") if column.is_json else value
    return row


def to_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for record in flatten(to_document(report)):
        cells = (record[name] for name in COLUMNS)
        writer.writerow(spreadsheet(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def axis_column(values: Sequence[Scalar | None]) -> tuple[str, list[Any]]:
    """Arrow's name of the narrowest type that holds every value exactly, and the values in it.

    Benchmarks may give one axis different types, but a column has only one.
    """
    known = [value for value in values if value is not None]
    if all(isinstance(value, int) and -(2**63) <= value < 2**63 for value in known):
        return "int64", list(values)
    is_exact = all(
        isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53)
        for value in known
    )
    kind, convert = ("float64", float) if is_exact else ("string", str)
    return kind, [None if value is None else convert(value) for value in values]
