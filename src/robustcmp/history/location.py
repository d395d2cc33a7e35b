"""Where a store is. This module loads no heavy library, as every comparison asks it."""

import os
import re
from pathlib import Path

from robustcmp.support.files import PathLike, uri_of

RECORDING_NAME = re.compile(r".+-([0-9a-f]{16})-[0-9a-f]{8}\.parquet")
# pandas and DuckDB pass over a folder whose name starts with an underscore.
NOTES_FOLDER = "_notes"


def title_of(location: PathLike) -> str:
    """For messages, which end up in logs: a URI without its password and its options."""
    uri = uri_of(location)
    return os.fspath(location) if uri is None else re.sub(r"(?<=://).*@|\?.*", "", uri)


def is_store(location: PathLike) -> bool:
    """A URI, a recording, or a folder with recordings. Other Parquet files are no store."""
    if uri_of(location):
        return True
    paths = [] if os.path.isdir(location) else [Path(location)]  # noqa: PTH112 (it never raises)
    for folder, folders, names in os.walk(location):
        # The thousands of files in a result's sidecar folders are not worth listing.
        folders[:] = [name for name in folders if name[0] != "." and ".json-" not in name]
        paths += (Path(folder, name) for name in names if name.endswith(".parquet"))
    return any(RECORDING_NAME.fullmatch(path.name) for path in paths) or any(
        map(_is_renamed_recording, paths)
    )


def _is_renamed_recording(path: Path) -> bool:
    if path.suffix != ".parquet":
        return False
    from robustcmp.history.recording import RECORDING
    from robustcmp.support.parquet import has_format

    return has_format(path, RECORDING)
