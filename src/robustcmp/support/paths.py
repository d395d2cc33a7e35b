"""Paths as the library's callers give them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from robustcmp.errors import RobustcmpError

PathLike: TypeAlias = str | os.PathLike[str]
Runs: TypeAlias = PathLike | Sequence[PathLike]


def as_path(path: object) -> Path:
    # An unset shell variable is an empty string, which would mean the current folder.
    if not isinstance(path, str | os.PathLike) or path == "":
        raise RobustcmpError(f"expected a path, not {path!r}")
    return Path(path)


def as_paths(runs: Runs) -> tuple[Path, ...]:
    many = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    paths = tuple(map(as_path, many))
    if not paths:
        raise RobustcmpError("a side needs at least one result file or folder")
    return paths
