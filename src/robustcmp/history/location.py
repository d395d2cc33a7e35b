"""Where a store is. This module loads no heavy library, as every comparison asks it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from robustcmp.errors import RobustcmpError
from robustcmp.readers.inputs import Input, Inputs, ResultSet, as_inputs, is_frame
from robustcmp.support.files import PathLike, uri_of

RECORDING_NAME = re.compile(r".+-([0-9a-f]{16})-[0-9a-f]{8}\.parquet")
# pandas and DuckDB pass over a folder whose name starts with an underscore.
NOTES_FOLDER = "_notes"


# A URI stays text, as a Path would take slashes out of it.
Location: TypeAlias = Input | str


class PointChoice(NamedTuple):
    """What the user chose of a store that is a side."""

    ref_point: str | None = None
    cmp_point: str | None = None
    machine: str | None = None


def as_location(text: str) -> Path | str:
    return text if text and uri_of(text) else Path(text)


def as_locations(given: Inputs, side: str = "the") -> tuple[Location, ...]:
    """Like `as_inputs`, where a store may be among them."""
    is_one = isinstance(given, str) or is_frame(given) or not isinstance(given, Iterable)
    many: list[Any] = [given] if is_one else list(given)  # type: ignore[arg-type]
    pairs = zip(many, as_inputs(many, side), strict=True)
    return tuple(as_location(one) if isinstance(one, str) else read for one, read in pairs)


def store_of(side: Sequence[Location]) -> PathLike | None:
    """The store that is this side, or None if the side is results."""
    stores = [one for one in side if not isinstance(one, ResultSet) and is_store(one)]
    if stores and len(side) > 1:
        raise RobustcmpError(f"{title_of(stores[0])}: is a store, which is a side by itself")
    return stores[0] if stores else None


def as_results(side: Sequence[Location]) -> list[Input]:
    """A side that `store_of` has found to be no store."""
    return [Path(one) if isinstance(one, str) else one for one in side]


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
