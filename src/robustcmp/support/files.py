"""Paths as callers give them, JSON that may come from anyone, and atomic writes."""

import io
import json
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from robustcmp.errors import RobustcmpError

PathLike: TypeAlias = str | os.PathLike[str]
Runs: TypeAlias = PathLike | Sequence[PathLike]

# One slash is enough, since a Path takes the other one out. One letter is a drive of Windows.
_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/(/?)")
_ONE_SLASH_SCHEMES = ("s3", "gs", "gcs", "hdfs", "viewfs", "abfs", "abfss")

MAX_JSON_BYTES = 2 << 30
MAX_UNPACKED_BYTES = 256 << 20  # A gzip file can unpack to a thousand times its size.
_GZIP = b"\x1f\x8b"
_CHUNK = 1 << 20

# Parsed, a value takes up to about 80 bytes, and an object or a list three times that.
_COSTS = {ord(","): 1, ord(":"): 1, ord("{"): 3, ord("["): 3}
_FEWEST_BYTES_A_VALUE = 5  # Even without indentation, results have 8 or more.
_ALWAYS_PARSED = 4 << 20
_TOO_DENSE = "is over the limit of values for its size, so parsing it could exhaust the memory"
_PARQUET = "is Parquet, not JSON; `robustcmp report` opens a report saved that way"


def load_json(path: Path) -> Any:
    return parse_json(path, read_content(path))


def read_content(path: Path) -> bytes:
    """A regular file or one of this process's streams, unpacked if it is in gzip."""
    try:
        content = _read(path)
        return _unpack(path, content) if content.startswith(_GZIP) else content
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be read: {error.strerror}") from None
    except MemoryError:
        raise RobustcmpError(f"{path}: does not fit in memory") from None


def parse_json(path: Path, content: bytes) -> Any:
    if len(content) > _ALWAYS_PARSED and _is_too_dense(content):
        raise RobustcmpError(f"{path}: {_TOO_DENSE}")
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        cause = _describe(error)
    except RecursionError:
        cause = "is nested too deeply"
    except MemoryError:
        cause = "does not fit in memory"
    except ValueError as error:
        is_table = isinstance(error, UnicodeDecodeError) and error.object.startswith(b"PAR1")
        cause = _PARQUET if is_table else f"is not JSON text: {error}"
    raise RobustcmpError(f"{path}: {cause}")


def _read(path: Path) -> bytes:
    status = path.stat()
    if stat.S_ISFIFO(status.st_mode) and _is_stream(path):
        with path.open("rb") as stream:
            content = _read_past(stream, MAX_JSON_BYTES)
        if len(content) <= MAX_JSON_BYTES:
            return content
    elif not stat.S_ISREG(status.st_mode):
        raise RobustcmpError(f"{path}: is not a regular file")
    elif status.st_size <= MAX_JSON_BYTES:
        with path.open("rb") as file:
            return file.read(status.st_size)  # Some files of /proc never end.
    raise RobustcmpError(f"{path}: is over the limit of {MAX_JSON_BYTES >> 30} GiB")


def _read_past(stream: io.BufferedIOBase, limit: int) -> bytes:
    """All of a stream, or a little over `limit`. One large read would reserve all that memory."""
    content = io.BytesIO()
    while content.tell() <= limit and content.write(stream.read(_CHUNK)):
        pass
    return content.getvalue()


def _unpack(path: Path, packed: bytes) -> bytes:
    import gzip
    import zlib

    try:
        content = _read_past(gzip.GzipFile(fileobj=io.BytesIO(packed)), MAX_UNPACKED_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise RobustcmpError(f"{path}: is in gzip, but cut short or damaged") from None
    if len(content) > MAX_UNPACKED_BYTES:
        raise RobustcmpError(
            f"{path}: unpacks to over the limit of {MAX_UNPACKED_BYTES >> 20} MiB; unpack it first"
        )
    return content


def _is_too_dense(content: bytes) -> bool:
    """Whether parsing would take far more memory for each byte than it does for a result."""
    import numpy as np  # It counts ten times as fast as bytes.count.

    values = 0
    for start in range(0, len(content), _CHUNK):
        chunk = np.frombuffer(memoryview(content)[start : start + _CHUNK], np.uint8)
        values += sum(cost * int(np.count_nonzero(chunk == sign)) for sign, cost in _COSTS.items())
    return values * _FEWEST_BYTES_A_VALUE > len(content)


def _is_stream(path: Path) -> bool:
    """Whether a path, as typed, names one of this process's streams, as `<(git show ...)` does."""
    return str(path).startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))


def _describe(error: json.JSONDecodeError) -> str:
    text = error.doc.strip()
    if not text:
        return "is empty"
    if text.startswith("version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`"
    if error.msg == "Extra data" and error.doc[error.pos] == "{":
        return (
            f"holds several JSON documents, the second from line {error.lineno} on, as when "
            "results are appended to one file; keep each run in a file of its own"
        )
    if word := re.match(r"(?i)-?(inf|nan)\b", error.doc[error.pos : error.pos + 9]):
        return (
            f"holds a bare {word[0]} at line {error.lineno}, as older versions of Google Benchmark "
            "write for a counter; JSON has no such number, so replace it with null"
        )
    at_end = error.msg.startswith("Unterminated") or len(error.doc[error.pos :].strip()) < 6
    if text.startswith("{") and at_end:  # The parser stops at the start of a cut word.
        return f"is cut short or damaged at its end (line {error.lineno})"
    fault = error.msg.removesuffix(" at")
    return f"is not valid JSON: {fault} at line {error.lineno}, column {error.colno}"


def require_local(path: Path) -> None:
    """A URI would make a local folder that is named after its scheme, and then its password."""
    if re.match(r"[a-z][a-z0-9+.-]+:/", path.as_posix(), re.IGNORECASE):
        raise RobustcmpError(f"{path}: cannot be written: it is a URI, and only a store can be one")


def require_writable(path: Path) -> None:
    """Fail now, not after the work. Missing folders are made."""
    require_local(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_folder, target = path.is_dir(), path if path.exists() else path.parent
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None
    if is_folder or not os.access(target, os.W_OK):
        cause = "it is a folder" if is_folder else "permission denied"
        raise RobustcmpError(f"{path}: cannot be written: {cause}")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that a failed write leaves the older one as it was."""
    require_writable(path)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if _is_stream(path) or (path.exists() and not path.is_file()):  # Neither can be replaced.
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".robustcmp-{os.urandom(8).hex()}.tmp")
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RobustcmpError(f"{path}: cannot be written: {error.strerror}") from None


def as_path(path: object) -> Path:
    # An unset shell variable is an empty string, which would mean the current folder.
    if not isinstance(path, str | os.PathLike) or path == "":
        raise RobustcmpError(f"expected a path, not {path!r}")
    return Path(path)


def uri_of(location: PathLike) -> str | None:
    """The location as a URI; None if it is a path."""
    as_path(location)
    text = os.fspath(location)
    match = _URI.match(text)
    if match and match[1].lower() in _ONE_SLASH_SCHEMES:
        return f"{match[1]}://{text[match.end() :]}"
    return text if match and (match[2] or match[1] == "file") else None


def as_paths(runs: Runs) -> tuple[Path, ...]:
    many = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    paths = tuple(map(as_path, many))
    if not paths:
        raise RobustcmpError("a side needs at least one result file or folder")
    return paths
