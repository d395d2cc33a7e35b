"""The table in Arrow, pandas and Parquet. What is not a row travels in the schema's metadata."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow

from robustcmp.compare.report import Report
from robustcmp.compare.stored.report import REPORT, to_document
from robustcmp.compare.stored.table import (
    COLUMNS,
    COLUMNS_BY_VERSION,
    axis_column,
    flatten,
    unflatten,
)
from robustcmp.errors import RobustcmpError
from robustcmp.support.parquet import fitting_a_table, open_table, parquet_bytes, with_header

if TYPE_CHECKING:
    import pandas

_SCHEMA = pyarrow.schema([(name, pyarrow.type_for_alias(kind)) for name, kind in COLUMNS.items()])


def to_arrow(report: Report) -> pyarrow.Table:
    document = to_document(report)
    rest = {name: part for name, part in document.items() if name != "rows"}
    with fitting_a_table():
        table = pyarrow.Table.from_pylist(flatten(document), _SCHEMA)
    return with_header(table, REPORT.stamp(rest | {"schema_version": REPORT.version}))


def to_pandas(report: Report, axes: str) -> "pandas.DataFrame":
    """With `axes="columns"`, each axis has a column, prefixed with `axis_` if its name is taken."""
    import pandas

    if axes not in ("json", "columns"):
        raise RobustcmpError(f'axes must be "json" or "columns", not {axes!r}')
    frame: pandas.DataFrame = to_arrow(report).to_pandas()
    if axes == "json":
        return frame
    names = dict.fromkeys(name for row in report.rows for name in row.axes)
    for name in names:
        title = name
        while title in frame or (title != name and title in names):
            title = f"axis_{title}"
        kind, values = axis_column([row.axes.get(name) for row in report.rows])
        # Only pandas's own Int64 keeps numbers whole where a row lacks the axis.
        column = pandas.Series(values, dtype="Int64" if kind == "int64" else kind)
        frame.insert(list(frame.columns).index("axes"), title, column)
    return frame.drop(columns="axes")


def to_parquet(report: Report) -> bytes:
    return parquet_bytes(to_arrow(report))


def read_parquet(path: Path) -> dict[str, Any]:
    """The report as its JSON form holds it, not yet checked."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on overlong names)
        raise RobustcmpError(f"{path}: no such file")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be read: {error.strerror}") from None
    with open_table(REPORT, path, content) as stored:
        columns = list(COLUMNS_BY_VERSION[stored.header["version"]])
        stored.require(map(_SCHEMA.field, columns))
        rows = [unflatten(record) for record in stored.read(columns).to_pylist()]
    if all(row["label"] == stored.header.get("label") for row in rows):
        rows = [row | {"label": None} for row in rows]
    return stored.header | {"rows": rows}
