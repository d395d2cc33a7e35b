"""An outcome as one flat table, whose columns do not depend on the axes."""

import csv
import io
import json
from types import UnionType
from typing import Any, get_args

from robustcmp.conclusions.outcome import Outcome
from robustcmp.model.rows import Row, Side
from robustcmp.stored.plain import stored_fields
from robustcmp.stored.report import to_document
from robustcmp.support.escaping import json_text, spreadsheet

SCHEMA_VERSION = 1

_SIDES = ("ref", "cmp")
_JSON_COLUMNS = ("axes", "axis_labels")


def _columns_of(kind: type) -> dict[str, str]:
    """A column for each stored field. One that holds several values holds them as JSON text."""
    arrow_types = {int: "int64", float: "float64", bool: "bool"}
    return {
        name: arrow_types.get(get_args(held)[0] if isinstance(held, UnionType) else held, "string")
        for name, held in stored_fields(kind).items()
        if name not in _SIDES
    }


_ROW_COLUMNS, _SIDE_COLUMNS = _columns_of(Row), _columns_of(Side)

COLUMNS = {
    "schema_version": "int64",
    "label": "string",
    **_ROW_COLUMNS,
    **{f"{side}_{name}": kind for side in _SIDES for name, kind in _SIDE_COLUMNS.items()},
    "settings": "string",
    "robustcmp_version": "string",
}


def flatten(document: dict[str, Any]) -> list[dict[str, Any]]:
    """One record for each row of a stored report."""
    common = {
        "schema_version": SCHEMA_VERSION,
        "label": document["label"],
        "settings": json_text(document["settings"]),
        "robustcmp_version": document["robustcmp_version"],
    }
    return [
        common
        | {name: row[name] for name in _ROW_COLUMNS}
        | {name: json_text(row[name]) for name in _JSON_COLUMNS}
        | {f"{side}_{name}": row[side][name] for side in _SIDES for name in _SIDE_COLUMNS}
        for row in document["rows"]
    ]


def unflatten(record: dict[str, Any]) -> dict[str, Any]:
    """The stored row that a record came from."""
    return (
        {name: record[name] for name in _ROW_COLUMNS}
        | {name: json.loads(record[name] or "null") for name in _JSON_COLUMNS}
        | {side: {name: record[f"{side}_{name}"] for name in _SIDE_COLUMNS} for side in _SIDES}
    )


def to_csv(report: Outcome) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for record in flatten(to_document(report)):
        cells = (record[name] for name in COLUMNS)
        writer.writerow(spreadsheet(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()
