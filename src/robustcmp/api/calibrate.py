"""`robustcmp.calibrate`."""

from robustcmp.engine.calibration import learn_profile
from robustcmp.errors import RobustcmpError
from robustcmp.pairing.inputs import group_files
from robustcmp.stored.profile import profile_json
from robustcmp.support.files import require_writable, write_whole
from robustcmp.support.paths import PathLike, Runs, as_path, as_paths


def calibrate(runs: Runs, output: PathLike) -> tuple[str, ...]:
    """Write a noise profile for `compare(..., noise=output)`, and return any warnings.

    `runs` are two or more result files, or folders, of the same code on one GPU model.
    """
    paths, target = as_paths(runs), as_path(output)
    require_writable(target)
    groups = group_files(paths, ())
    if any(path.resolve() == target.resolve() for group in groups for path in group.ref):
        raise RobustcmpError(f"{target}: is one of the runs; write the profile elsewhere")
    profile, warnings = learn_profile(groups)
    write_whole(target, profile_json(profile))
    return warnings
