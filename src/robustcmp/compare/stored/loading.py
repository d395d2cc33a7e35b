"""Opening saved reports, be they JSON or Parquet."""

import os
from pathlib import Path

from robustcmp.compare.merging import merge
from robustcmp.compare.report import Report
from robustcmp.compare.stored.report import from_document
from robustcmp.errors import RobustcmpError
from robustcmp.support.files import load_json


def load_report(*paths: str | os.PathLike[str]) -> Report:
    """Open a report that was saved as JSON or Parquet; merge several, in the order given.

    What two of them hold alike counts once, so a shard may be given twice.

    Raises:
        RobustcmpError: If a file is no sound report, or two were judged with different settings.
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise RobustcmpError("give the path of each saved report as an argument of its own")
    return merge({path: from_document(path, _read(path)) for path in map(Path, paths)})


def _read(path: Path) -> object:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on overlong names)
        raise RobustcmpError(
            f"{path}: is a folder; name the saved reports in it, "
            "or judge results or a run with `robustcmp compare`"
        )
    if path.suffix.lower() == ".csv":
        raise RobustcmpError(f"{path}: CSV holds only a part of a report; save JSON or Parquet")
    if path.suffix.lower() == ".parquet":
        from robustcmp.compare.stored.parquet import read_parquet

        return read_parquet(path)
    return load_json(path)
