"""`robustcmp.calibrate`."""

import os
from collections.abc import Iterable
from pathlib import Path

from robustcmp.compare.calibration.learning import learn_profile
from robustcmp.compare.calibration.profile_format import profile_json
from robustcmp.errors import RobustcmpError
from robustcmp.history.location import is_store
from robustcmp.readers.inputs import group_files
from robustcmp.support.files import PathLike, Runs, as_path, as_paths, require_writable, write_whole


def calibrate(runs: Runs, output: PathLike) -> tuple[str, ...]:
    """Write a noise profile for `compare(..., noise=output)`, and return any warnings.

    `runs` are two or more result files, or folders, of the same code on one GPU model, in the
    order in which they ran. They may instead be stores that `record` wrote.
    """
    target = as_path(output)
    require_writable(target)
    paths = as_paths(runs)
    # A store may be a URI, which would not survive being made a path.
    locations = [runs] if isinstance(runs, str | os.PathLike) else list(runs)
    if locations and all(map(is_store, locations)):
        _spare(paths, target)
        from robustcmp.history.levels import profile_from_stores  # This is slow to import.

        profile, warnings = profile_from_stores(locations)
    else:
        groups = group_files(paths, ())
        _spare([path for group in groups for path in group.ref if isinstance(path, Path)], target)
        profile, warnings = learn_profile(groups)
    write_whole(target, profile_json(profile))
    return warnings


def _spare(inputs: Iterable[Path], target: Path) -> None:
    if any(path.resolve() == target.resolve() for path in inputs):
        raise RobustcmpError(f"{target}: is one of the runs; write the profile elsewhere")
