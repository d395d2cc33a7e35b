"""A Report as one flat table, whose columns do not depend on the axes."""

import csv
import io
import json
from typing import Any

from robustcmp.report.core import Report
from robustcmp.report.document import to_document
from robustcmp.report.text import json_text, spreadsheet

SCHEMA_VERSION = 1

_SIDE_COLUMNS = {
    "device_name": "string",
    **dict.fromkeys(("runs", "samples"), "int64"),
    **dict.fromkeys(("low", "high", "noise", "mean", "mean_noise"), "float64"),
    **dict.fromkeys(("clock", "bytes_per_second"), "float64"),
}
_ROW_COLUMNS = {
    **dict.fromkeys(("file", "benchmark", "state", "axes", "axis_labels"), "string"),
    **dict.fromkeys(("occurrence", "ref_device", "cmp_device"), "int64"),
    **dict.fromkeys(("timing", "status", "legacy_status", "reason", "message", "remedy"), "string"),
    **dict.fromkeys(("ref_time", "cmp_time", "difference"), "float64"),
    **dict.fromkeys(("change", "change_low", "change_high", "margin", "p_value"), "float64"),
}
_SIDES = ("ref", "cmp")
_JSON_COLUMNS = ("axes", "axis_labels")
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


def to_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for record in flatten(to_document(report)):
        cells = (record[name] for name in COLUMNS)
        writer.writerow(spreadsheet(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()
