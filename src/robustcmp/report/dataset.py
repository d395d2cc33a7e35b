"""A Report as one flat table."""

import json

import pyarrow

from robustcmp.report.core import Report
from robustcmp.report.saved import stored_fields


def to_arrow(report: Report) -> pyarrow.Table:
    records = []
    for row in report.rows:
        record = stored_fields(row)
        for side in ("ref", "cmp"):
            record |= {f"{side}_{k}": v for k, v in stored_fields(record.pop(side)).items()}
        records.append(
            record | {name: json.dumps(record[name]) for name in ("axes", "axis_labels")}
        )
    return pyarrow.Table.from_pylist(records)
