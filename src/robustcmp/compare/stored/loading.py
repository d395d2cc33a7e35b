"""`robustcmp.load_report`."""

import os
from pathlib import Path

from robustcmp.compare.merging import merge
from robustcmp.compare.report import Report
from robustcmp.compare.stored.opening import open_report
from robustcmp.errors import RobustcmpError


def load_report(*paths: str | os.PathLike[str]) -> Report:
    """Open a report that was saved as JSON or Parquet; merge several, in the order given.

    What two of them hold alike counts once, so a shard may be given twice.

    Raises:
        RobustcmpError: If a file is no sound report, or two were judged with different settings.
    """
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise RobustcmpError("give the path of each saved report as an argument of its own")
    return merge({path: open_report(path) for path in map(Path, paths)})
