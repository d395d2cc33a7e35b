"""Where a store is. This module loads no heavy library, as every `--noise` asks it."""

import os
import re
from pathlib import Path

from robustcmp.support.files import PathLike, uri_of

RECORDING_NAME = re.compile(r".+-([0-9a-f]{16})-[0-9a-f]{8}\.parquet")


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
