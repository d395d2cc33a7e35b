"""Where a store is. This module loads no heavy library, as every `--noise` asks it."""

import os
import re
from pathlib import Path

from robustcmp.support.files import PathLike, as_path

# One slash is enough, since a Path takes the other one out. One letter is a drive of Windows.
_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/(/?)")
_ONE_SLASH_SCHEMES = ("s3", "gs", "gcs", "hdfs", "viewfs", "abfs", "abfss")
RECORDING_NAME = re.compile(r".+-([0-9a-f]{16})-[0-9a-f]{8}\.parquet")


def uri_of(location: PathLike) -> str | None:
    """The location as a URI; None if it is a path."""
    as_path(location)
    text = os.fspath(location)
    match = _URI.match(text)
    if match and match[1].lower() in _ONE_SLASH_SCHEMES:
        return f"{match[1]}://{text[match.end() :]}"
    return text if match and (match[2] or match[1] == "file") else None


def title_of(location: PathLike) -> str:
    """For messages, which end up in logs: a URI without its password and its options."""
    uri = uri_of(location)
    return os.fspath(location) if uri is None else re.sub(r"(?<=://).*@|\?.*", "", uri)


def is_store(location: PathLike) -> bool:
    """A URI, a Parquet file, or a folder with recordings. A folder of results may hold a report."""
    if uri_of(location):
        return True
    if not os.path.isdir(location):  # noqa: PTH112 (Path.is_dir raises on overlong names)
        return Path(location).suffix == ".parquet"
    suffixes = set()
    for _, folders, names in os.walk(location):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if any(map(RECORDING_NAME.fullmatch, names)):
            return True
        suffixes |= {Path(name).suffix for name in names}
    return ".parquet" in suffixes and suffixes.isdisjoint({".json", ".gz"})
