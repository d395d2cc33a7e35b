"""A long table's cells as columns of values, however it spells its headers and numbers."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats
from robustcmp.readers.names import require_few_axes
from robustcmp.readers.table_files import (
    BENCHMARK,
    TIME_HEADERS,
    Cells,
    seconds_per_unit,
    time_columns,
    words_of,
)
from robustcmp.readers.values import as_text

_RESERVED = (BENCHMARK, "run", "device", "timing", "date", "commit")
# These headers mean a reserved column, unless the table has that one as well.
_OTHER_SPELLING = re.compile(r"(run)( id| no| number)?|(commit) (id|hash|sha)")
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|__index_level_\d+__)?")  # pandas makes these up.
_NO_TIME = {"", "nan", "na", "n/a", "#n/a", "null", "none"}

_Value = TypeVar("_Value")


class Notation(NamedTuple):
    """A way to write numbers."""

    point: str
    thousands: str

    def plain(self, text: str) -> str | None:
        """The number as Python writes it, or None if it is not written in this way."""
        point, group = re.escape(self.point), rf"[{self.thousands}'\s]"
        whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+"
        if not re.fullmatch(rf"[-+]?(?=\D?\d)({whole})({point}\d*)?([eE][-+]?\d+)?", text):
            return None
        return re.sub(group, "", text).replace(self.point, ".").lower()


_POINT, _COMMA = Notation(".", ","), Notation(",", ".")


class Factor(NamedTuple, Generic[_Value]):
    """A column as its distinct values, and each row's index among them."""

    values: Sequence[_Value]
    codes: NDArray[np.intp]

    def at(self, row: int) -> _Value:
        return self.values[int(self.codes[row])]


class TableColumns:
    """Turns cells into columns. A ValueError names the place and the cause."""

    def __init__(self, cells: Cells) -> None:
        self._noun, self._delimiter = cells.noun, cells.delimiter
        self._frame = _tidied(cells.frame)
        self.time = _time_column(list(self._frame.columns))
        self.axis_names = [x for x in self._frame.columns if x not in (*_RESERVED, self.time)]
        require_few_axes(len(self.axis_names))
        # Tables that were joined as text repeat their header.
        is_header = self._frame[self.time].isin([self.time])
        self._frame = self._frame[~is_header & self._frame.notna().any(axis=1)]
        if self._frame.empty:
            raise ValueError("has a header, but no rows")

    def place(self, row: Any) -> str:
        return f"{self._noun} {self._frame.index[row]}"

    def column(self, name: str, parse: Callable[[str], _Value]) -> Factor[_Value]:
        """`parse` reads each distinct text; that of an empty cell or a missing column is empty."""
        if name not in self._frame:
            return Factor([parse("")], np.zeros(len(self._frame), np.intp))
        try:
            codes, cells = pandas.factorize(self._frame[name], use_na_sentinel=False)
        except TypeError:  # Lists, such as shapes, cannot be hashed.
            codes, cells = pandas.factorize(self._frame[name].map(_text))
        found: dict[_Value, int] = {}
        indices = []
        for code, cell in enumerate(cells):
            try:
                indices.append(found.setdefault(parse(_text(cell)), len(found)))
            except ValueError as error:
                raise ValueError(f"{self.place((codes == code).argmax())}: {error}") from None
        return Factor(list(found), np.array(indices, np.intp)[codes])

    def seconds(self) -> tuple[Floats, Notation]:
        """The times, with NaN for an empty cell; and how the table writes its numbers."""
        cells, notation = self._frame[self.time], _POINT
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(np.float64, na_value=np.nan)
        else:
            texts = self.column(self.time, str)
            notation = self._notation(texts.values)
            times = self.column(self.time, lambda text: _time(text, notation))
            values = np.array(times.values, np.float64)[times.codes]
        if (values < 0).any():
            raise ValueError(f"{self.place((values < 0).argmax())}: the time is negative")
        return values * (seconds_per_unit(self.time) or 1), notation

    def _notation(self, texts: Sequence[str]) -> Notation:
        if self._delimiter != ";" and not any("," in text for text in texts):
            return _POINT
        readings = [(text, _POINT.plain(text), _COMMA.plain(text)) for text in texts]
        for _, with_point, with_comma in readings:
            if (with_point is None) != (with_comma is None):
                return _POINT if with_point else _COMMA
        for text, with_point, with_comma in readings:
            if with_point != with_comma:
                raise ValueError(
                    f"the time {text} may mean {with_point} or {with_comma}; "
                    "save it with commas between the cells, and numbers such as 1234.5"
                )
        return _COMMA if self._delimiter == ";" else _POINT


def _tidied(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Without unnamed columns, such as a saved index; and with one spelling for our own names."""
    names = [as_text(str(name).strip()) for name in frame.columns]
    names = [name.casefold() if name.casefold() in _RESERVED else name for name in names]
    for at, name in enumerate(names):
        found = _OTHER_SPELLING.fullmatch(" ".join(words_of(name)))
        if found and (reserved := found[1] or found[3]) not in names:
            names[at] = reserved
    kept = [at for at, name in enumerate(names) if not _UNNAMED.fullmatch(name)]
    for name, count in Counter(names[at] for at in kept).most_common(1):
        if count > 1:
            raise ValueError(f"has {count} columns named {name!r}")
    return frame.set_axis(names, axis=1).iloc[:, kept]


def _time_column(names: Sequence[str]) -> str:
    found = time_columns(names)
    if not seconds_per_unit(found[0]):
        raise ValueError(f"the column {found[0]!r} gives no unit; rename it to {TIME_HEADERS}")
    if len(found) > 1:
        raise ValueError(
            f"has several columns of times ({', '.join(found)}); keep one, "
            "or stack them and tell them apart in a column `timing` or an axis"
        )
    return found[0]


def _text(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return as_text(f"({', '.join(map(_text, cell))})")
    text = "" if pandas.isna(cell) else as_text(str(cell).strip())
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def _time(text: str, notation: Notation) -> float:
    if text.casefold() in _NO_TIME:
        return math.nan
    try:
        return float(notation.plain(text) or (text if text.isalpha() else ""))
    except ValueError:
        raise ValueError(f"the time {text[:50]!r} is not a number") from None
