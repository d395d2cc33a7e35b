"""A stored format as a Parquet file, whose header is JSON in the file's metadata."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import pyarrow.parquet

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.support.escaping import json_text
from robustcmp.support.formats import Format

_HEADER_KEY = b"robustcmp"
_MAX_ROWS = 5_000_000  # A few kilobytes of Parquet can describe more rows than memory holds.


def with_header(table: pyarrow.Table, header: Mapping[str, Any]) -> pyarrow.Table:
    """`header` comes from `Format.stamp`. The row count shows whether another tool dropped rows."""
    text = json_text({**header, "row_count": len(table)})
    return table.replace_schema_metadata({_HEADER_KEY: text})


def parquet_bytes(table: pyarrow.Table, **options: Any) -> bytes:
    """The file, with a checksum on each page. `options` go to pyarrow's writer."""
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(table, sink, write_page_checksum=True, **options)
    return bytes(sink.getvalue())


@contextmanager
def fitting_a_table() -> Iterator[None]:
    """Turns pyarrow's refusal of a huge integer or of broken text into our own error."""
    try:
        yield
    except (OverflowError, UnicodeError) as error:
        raise RobustcmpError(f"a name or a value does not fit a table: {error}") from None


def has_format(path: Path, kind: Format[Any]) -> bool:
    try:
        return kind.matches(_header(pyarrow.parquet.read_metadata(path)))
    except (pyarrow.ArrowException, OSError, ValueError, RecursionError):
        return False


def _header(metadata: pyarrow.parquet.FileMetaData) -> Any:
    return json.loads((metadata.metadata or {}).get(_HEADER_KEY, "null"))


class StoredTable(NamedTuple):
    """An open file whose header has been checked."""

    header: dict[str, Any]
    file: pyarrow.parquet.ParquetFile

    def require(self, fields: Iterable[pyarrow.Field]) -> None:
        """Raises ValueError unless the file has each of these columns, with its type."""
        found = {field.name: field.type for field in self.file.schema_arrow}
        for field in fields:
            kind = found.get(field.name)
            if isinstance(kind, pyarrow.DictionaryType):
                kind = kind.value_type
            if kind != field.type:
                raise ValueError(f"it has no column {field.name} of type {field.type}")

    def read(self, columns: Sequence[str] | None = None) -> pyarrow.Table:
        # With pyarrow 15, a reader thread that outlives the interpreter aborts the process.
        return self.file.read(columns, use_threads=False)


@contextmanager
def open_table(
    kind: Format[Any], title: object, content: bytes, dictionaries: Sequence[str] = ()
) -> Iterator[StoredTable]:
    """Opens a file's content. A fault, also one met inside the block, is reported under `title`.

    The columns in `dictionaries` are read as codes, which is faster where values repeat.
    """
    with kind.reading(title):
        try:
            metadata = pyarrow.parquet.read_metadata(pyarrow.BufferReader(content))
            file = pyarrow.parquet.ParquetFile(
                pyarrow.BufferReader(content),
                metadata=metadata,
                read_dictionary=[name for name in metadata.schema.names if name in dictionaries],
                page_checksum_verification=True,
            )
            header = _header(metadata)
            if not kind.matches(header):
                raise NotAResultError(
                    f"{title}: is not a robustcmp {kind.title}, or was rewritten by another tool"
                )
            header["version"] = kind.checked_version(title, header.get("version"))
            rows, saved = file.metadata.num_rows, header.get("row_count")
            if rows > _MAX_ROWS:
                raise RobustcmpError(f"{title}: is over the limit of {_MAX_ROWS:,} rows")
            if rows != saved:
                raise ValueError(f"it holds {rows} rows, but was saved with {saved}")
            yield StoredTable(header, file)
        except MemoryError:
            raise RobustcmpError(f"{title}: does not fit in memory") from None
        except KeyError as error:
            raise ValueError(f"it has no column {error}") from None
        except (pyarrow.ArrowException, OSError, OverflowError, RecursionError) as error:
            raise ValueError(str(error)) from None
