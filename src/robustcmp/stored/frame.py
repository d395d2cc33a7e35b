"""The table in pandas, where each axis may have a column of its own."""

from collections.abc import Mapping, Sequence

import pandas

from robustcmp.conclusions.outcome import Outcome
from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Scalar
from robustcmp.stored.parquet import to_arrow


def to_pandas(report: Outcome, axes: str) -> pandas.DataFrame:
    if axes not in ("json", "columns"):
        raise RobustcmpError(f'axes must be "json" or "columns", not {axes!r}')
    frame: pandas.DataFrame = to_arrow(report).to_pandas()
    if axes == "json":
        return frame
    columns = axis_columns([row.axes for row in report.rows], list(frame.columns))
    place = list(frame.columns).index("axes")
    rest = frame.drop(columns="axes")
    return pandas.concat([rest.iloc[:, :place], columns, rest.iloc[:, place:]], axis="columns")


def axis_columns(axes: Sequence[Mapping[str, Scalar]], taken: Sequence[str]) -> pandas.DataFrame:
    """One column for each axis, with the prefix `axis_` where its name is taken."""
    names = dict.fromkeys(name for own in axes for name in own)
    columns = {}
    for name in names:
        title = name
        while title in taken or title in columns or (title != name and title in names):
            title = f"axis_{title}"
        columns[title] = _typed([own.get(name) for own in axes])
    return pandas.DataFrame(columns, index=pandas.RangeIndex(len(axes)))


def _typed(values: Sequence[Scalar | None]) -> "pandas.Series":
    """Whole numbers stay whole where a row lacks the axis. Any text makes all values text."""
    known = [value for value in values if value is not None]
    if all(isinstance(value, int) and -(2**63) <= value < 2**63 for value in known):
        return pandas.Series(values, dtype="Int64")
    if all(
        isinstance(value, float) or (isinstance(value, int) and abs(value) <= 2**53)
        for value in known
    ):
        return pandas.Series(values, dtype="float64")
    return pandas.Series(
        [None if value is None else str(value) for value in values], dtype="string"
    )
