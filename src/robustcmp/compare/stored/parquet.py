"""The table in Arrow, pandas and Parquet. What is not a row travels in the schema's metadata."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow
import pyarrow.parquet

from robustcmp.compare.report import Report
from robustcmp.compare.stored.report import FORMAT, to_document
from robustcmp.compare.stored.table import (
    COLUMNS,
    COLUMNS_OF_VERSION_1,
    SCHEMA_VERSION,
    axis_column,
    flatten,
    unflatten,
)
from robustcmp.errors import RobustcmpError
from robustcmp.support.escaping import json_text

if TYPE_CHECKING:
    import pandas

_METADATA_KEY = b"robustcmp"
_SCHEMA = pyarrow.schema([(name, pyarrow.type_for_alias(kind)) for name, kind in COLUMNS.items()])
_MAX_ROWS = 2_000_000  # A few kilobytes of Parquet can expand to more rows than memory holds.


def to_arrow(report: Report) -> pyarrow.Table:
    document = to_document(report)
    rest = {name: part for name, part in document.items() if name != "rows"}
    metadata = {
        _METADATA_KEY: json_text(
            rest | {"schema_version": SCHEMA_VERSION, "row_count": len(report.rows)}
        )
    }
    try:
        return pyarrow.Table.from_pylist(flatten(document), _SCHEMA.with_metadata(metadata))
    except (OverflowError, UnicodeError) as error:
        raise RobustcmpError(f"a value of the report does not fit a table: {error}") from None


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
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(to_arrow(report), sink, write_page_checksum=True)
    return bytes(sink.getvalue())


def read_parquet(path: Path) -> dict[str, Any]:
    """The stored report, not yet checked. A damaged file raises ValueError."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on overlong names)
        raise RobustcmpError(f"{path}: no such file")
    try:
        content = pyarrow.BufferReader(path.read_bytes())
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        file = pyarrow.parquet.ParquetFile(content, page_checksum_verification=True)
        document = _metadata(path, file.schema_arrow)
        if file.metadata.num_rows > _MAX_ROWS:
            raise RobustcmpError(f"{path}: is over the limit of {_MAX_ROWS:,} rows")
        # With pyarrow 15, a reader thread that outlives the interpreter aborts the process.
        table = file.read(_column_names(document), use_threads=False)
        rows = [unflatten(record) for record in table.to_pylist()]
    except MemoryError:
        raise RobustcmpError(f"{path}: does not fit in memory") from None
    except (pyarrow.ArrowException, OSError, RecursionError) as error:
        raise ValueError(str(error).strip()) from None
    if len(rows) != document.get("row_count"):
        raise ValueError(
            f"it holds {len(rows)} rows, but was saved with {document.get('row_count')}"
        )
    if all(row["label"] == document.get("label") for row in rows):
        rows = [row | {"label": None} for row in rows]
    return document | {"rows": rows, "version": document["schema_version"]}


def _metadata(path: Path, schema: pyarrow.Schema) -> dict[str, Any]:
    document = json.loads((schema.metadata or {}).get(_METADATA_KEY, "null"))
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RobustcmpError(f"{path}: is not a robustcmp report, or was rewritten by another tool")
    if (version := document.get("schema_version")) not in range(1, SCHEMA_VERSION + 1):
        raise RobustcmpError(
            f"{path}: is a table of version {version}, "
            f"but this robustcmp reads up to version {SCHEMA_VERSION}; upgrade it"
        )
    found = {(field.name, field.type) for field in schema}
    for field in map(_SCHEMA.field, _column_names(document)):
        if (field.name, field.type) not in found:
            raise ValueError(f"it has no column {field.name} of type {field.type}")
    return document


def _column_names(document: dict[str, Any]) -> list[str]:
    return list(COLUMNS_OF_VERSION_1 if document["schema_version"] == 1 else COLUMNS)
