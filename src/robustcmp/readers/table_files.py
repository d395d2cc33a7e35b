"""A long table's header, and its cells from a CSV or a Parquet file.

Only reading the cells loads pandas, so that a folder can be searched for tables without it.
"""

import csv
import io
import json
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from robustcmp.errors import NotAResultError, RobustcmpError

if TYPE_CHECKING:
    import pandas

BENCHMARK = "benchmark"
TIME_HEADERS = "`time_s`, `time_ms`, `time_us` or `time_ns`"
MAX_CELLS = 200_000_000  # A few kilobytes of Parquet can describe more than memory holds.
_HEAD_BYTES = 1 << 16
_PARQUET = b"PAR1"

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "msecond", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "usecond", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nsecond", "nanosecond", "nanoseconds"), 1e-9),
}
_TIME_WORDS = {"time", "times", "duration", "elapsed", "latency", "runtime"}
_LINES_ABOVE_HEADER = 20  # A spreadsheet may have a title and notes there.
# Each of robustcmp's own tables has these columns beside `benchmark`.
_OWN_COLUMNS = {"file", "state"}


class Cells(NamedTuple):
    frame: "pandas.DataFrame"  # Its index numbers the rows as the user would find them.
    noun: str = "row"  # What those numbers count.
    delimiter: str | None = None


class _Header(NamedTuple):
    names: list[str]
    line: int  # It counts from 1.
    delimiter: str


def words_of(column: object) -> list[str]:
    """The words of a column's name, which are the same for `time_ms` and `Time (ms)`."""
    # A µ that was lost to another encoding must not leave a bare `s`.
    return re.findall(r"(?:[^\W_]|[?\ufffd])+", str(column).casefold())


def seconds_per_unit(column: object) -> float | None:
    """The unit that ends a column's name, unless it makes a rate such as `GB/s`."""
    words = words_of(column)
    is_rate = "per" in words or ("/" in str(column) and _TIME_WORDS.isdisjoint(words))
    return None if is_rate or not words else _SECONDS.get(words[-1])


def time_columns(columns: Sequence[str]) -> list[str]:
    """The likeliest candidates for the time: `time_ms`, or `gpu_time`, or any name with a unit."""
    timed = [name for name in columns if seconds_per_unit(name)]
    plain = [name for name in timed if words_of(name)[:-1] == ["time"]]
    named = [name for name in columns if not _TIME_WORDS.isdisjoint(words_of(name))]
    return plain or [name for name in named if name in timed] or named or timed


def is_table(content: bytes) -> bool:
    """Whether a file's header has a benchmark or a time, and so seems meant for a long table."""
    if content.startswith(_PARQUET):
        import pyarrow.parquet

        try:
            names = pyarrow.parquet.read_schema(pyarrow.BufferReader(content)).names
        except (OSError, ValueError):
            return True  # Reading it as a table reports the damage.
    elif header := _find_header(content):
        names = header.names
    else:
        names = re.split(r"[,;\t]", _first_lines(content)[0])
    has_benchmark = any(words_of(name) == [BENCHMARK] for name in names)
    has_time = any(seconds_per_unit(name) for name in names if "time" in words_of(name))
    return (has_benchmark or has_time) and not is_own_table(names)


def is_own_table(columns: Sequence[str]) -> bool:
    """A saved report, a recording, or the output of `show`."""
    return {BENCHMARK, *_OWN_COLUMNS} <= set(columns) and not any(map(seconds_per_unit, columns))


def read_cells(path: Path, content: bytes) -> Cells | None:
    """None for text that has no line with a column `benchmark`."""
    return (_read_parquet if content.startswith(_PARQUET) else _read_csv)(path, content)


def _read_parquet(path: Path, content: bytes) -> Cells:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
            raise RobustcmpError(f"{path}: is over the limit of {MAX_CELLS:,} cells")
        # With pyarrow 15, a reader thread that outlives the interpreter aborts the process.
        table = file.read(use_threads=False)
        return cells_of(table.to_pandas(strings_to_categorical=True, use_threads=False))
    except (pyarrow.ArrowException, OSError, ValueError, LookupError) as error:
        raise RobustcmpError(f"{path}: is Parquet, but cut short or damaged: {error}") from None


def cells_of(frame: "pandas.DataFrame") -> Cells:
    """An index that has a name, as after `set_index`, becomes a column again."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    return Cells(frame)


def _read_csv(path: Path, content: bytes) -> Cells | None:
    if (header := _find_header(content)) is None:
        return None
    import pandas

    times = time_columns(header.names)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pandas.errors.DtypeWarning)
            # This is all that pandas says when it drops the end of the first rows.
            warnings.simplefilter("error", pandas.errors.ParserWarning)
            frame = pandas.read_csv(
                io.StringIO(content.decode(json.detect_encoding(content)), newline=None),
                sep=header.delimiter,
                skiprows=header.line,
                names=range(len(header.names)),
                index_col=False,
                dtype={at: str for at, name in enumerate(header.names) if name not in times},
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                # With a semicolon, 1.234 may be a whole number; such cells stay text for now.
                decimal="\0" if header.delimiter == ";" else ".",
            )
    except UnicodeError:
        raise RobustcmpError(f"{path}: is not in UTF-8; save it as CSV in UTF-8") from None
    except pandas.errors.ParserWarning:
        raise RobustcmpError(f"{path}: has rows with more cells than its header") from None
    except pandas.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise RobustcmpError(f"{path}: is not valid CSV: {cause}") from None
    frame.index += header.line + 1
    return Cells(frame.set_axis(header.names, axis=1), "line", header.delimiter)


def not_a_table(path: Path) -> NotAResultError:
    return NotAResultError(
        f"{path}: is not a table of timings, as it has no column `{BENCHMARK}`; "
        f"a table needs that one, and a time such as `time_ms`"
    )


def _find_header(content: bytes) -> _Header | None:
    """The first line that has the cell `benchmark` among others, and what separates its cells."""
    for number, line in enumerate(_first_lines(content), 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = [cell.strip() for cell in cells]
            if sum(map(bool, names)) > 1 and any(name.casefold() == BENCHMARK for name in names):
                return _Header(names, number, delimiter)
    return None


def _first_lines(content: bytes) -> list[str]:
    start = content[:_HEAD_BYTES].decode(json.detect_encoding(content), errors="replace")
    return re.split(r"\r\n?|\n", start)[:_LINES_ABOVE_HEADER]
