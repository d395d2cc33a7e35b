"""The table in pandas, where each axis may have a column of its own."""

from collections.abc import Mapping, Sequence

import pandas

from robustcmp.compare.report import Report
from robustcmp.compare.stored.axis_column import axis_column
from robustcmp.compare.stored.parquet import to_arrow
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Scalar


def to_pandas(report: Report, axes: str) -> pandas.DataFrame:
    if axes not in ("json", "columns"):
        raise RobustcmpError(f'axes must be "json" or "columns", not {axes!r}')
    frame: pandas.DataFrame = to_arrow(report).to_pandas()
    if axes == "json":
        return frame
    columns = _columns([row.axes for row in report.rows], list(frame.columns))
    place = list(frame.columns).index("axes")
    rest = frame.drop(columns="axes")
    return pandas.concat([rest.iloc[:, :place], columns, rest.iloc[:, place:]], axis="columns")


def _columns(axes: Sequence[Mapping[str, Scalar]], taken: Sequence[str]) -> pandas.DataFrame:
    """One column for each axis, with the prefix `axis_` where its name is taken."""
    names = dict.fromkeys(name for own in axes for name in own)
    columns = {}
    for name in names:
        title = name
        while title in taken or title in columns or (title != name and title in names):
            title = f"axis_{title}"
        kind, values = axis_column([own.get(name) for own in axes])
        # Only pandas's own Int64 keeps numbers whole where a row lacks the axis.
        columns[title] = pandas.Series(values, dtype="Int64" if kind == "int64" else kind)
    return pandas.DataFrame(columns, index=pandas.RangeIndex(len(axes)))
