"""`robustcmp.compare`, and the way from any function's keywords to a request and a report."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustcmp.compare.comparison import compare_inputs
from robustcmp.compare.config import read_config
from robustcmp.compare.groups import Progress
from robustcmp.compare.pairing.filters import Benchmarks, Selection
from robustcmp.compare.pairing.states import DeviceChoice
from robustcmp.compare.report import Report
from robustcmp.compare.request import Request
from robustcmp.errors import RobustcmpError
from robustcmp.history.location import (
    Location,
    PointChoice,
    as_locations,
    as_results,
    is_store,
    store_of,
)
from robustcmp.readers.inputs import Inputs
from robustcmp.support.files import PathLike


def compare(
    ref: Inputs,
    cmp: "Inputs | None" = None,
    *,
    across: str | None = None,
    ref_point: str | None = None,
    cmp_point: str | None = None,
    machine: str | None = None,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
    files: str | Sequence[str] = (),
    rename: Mapping[str, str] | str | Sequence[str] = (),
    ignore_axes: str | Sequence[str] = (),
    ref_devices: Sequence[int] | None = None,
    cmp_devices: Sequence[int] | None = None,
    ignore_devices: bool = False,
    rule: str | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    timing: str | None = None,
    margin: float | None = None,
    margin_time: float | None = None,
    confidence: float | None = None,
    same_confidence: float | None = None,
    seed: int | None = None,
    different_machines: bool | None = None,
    noise: PathLike | None = None,
    jobs: int = 1,
) -> Report:
    """Compare benchmark results, and label each state FAST, SLOW, SAME, AMBG or ????.

    A setting that is left out comes from `config`, else from the preset, as for the command.
    The environment is never read, so ROBUSTCMP_RULE has no effect here.

    Args:
        ref: A result file, a folder of them, a DataFrame or a store; a list means repeated runs.
        cmp: The same for the other side. Left out with `across`, or if `ref` is a run folder.
        across: Two sides within `ref`, as "Impl=simple,cub" or "benchmark=copy,copy_v2".
        ref_point, cmp_point: The label, commit or day of a store's point. By default, the nearest
            recorded ancestor of the other side's commit, else the newest.
        machine: The store's machine on which the other side ran. By default the host that the
            results name, else any.
        benchmarks: Names or globs to keep; `(name, axis_filters)` narrows one benchmark.
        axes: Filters for every benchmark, as "N=2^20", "N=2^20..2^24" or "T=[I32,F64]".
        files: Names or globs of the files in a folder to keep.
        rename: The new name of a file, benchmark or axis, as {"copy": "copy_v2"}.
        ignore_axes: Axes that need not match, as when only one side has them.
        ref_devices, cmp_devices: Device ids, paired by position.
        ignore_devices: Compare different GPU models.
        rule: "bootstrap", the default, or "nvbench" for the verdicts of NVBench's own tool.
        preset: "default", "strict" or "permissive": how much evidence a verdict takes.
        config: A TOML file of settings and policies, as `--dump-config` prints.
        timing: "gpu" (cold; CPU time for CPU-only benchmarks), "cpu" or "batch".
        margin, margin_time: The change that matters: the larger of a fraction and seconds.
        confidence: Of the interval, two-sided; FAST and SLOW need it to exclude zero.
        same_confidence: With which SAME lies within the margin, one-sided.
        seed: Of the bootstrap.
        different_machines: The sides ran on different machines, or cards of one model.
        noise: A profile that `calibrate` wrote, or a store that `record` filled.
        jobs: Processes for folders. The report does not depend on it.

    Raises:
        RobustcmpError: On bad input or options, or if there is nothing to compare.
    """
    request = make_request(locals())
    sides = (
        as_locations(ref, "the reference"),
        () if cmp is None else as_locations(cmp, "the compare"),
    )
    return compare_request(*sides, request, PointChoice(ref_point, cmp_point, machine))


def compare_request(
    ref: Sequence[Location],
    cmp: Sequence[Location],
    request: Request,
    choice: PointChoice,
    progress: Progress | None = None,
) -> Report:
    """Compare two sides, or judge again the folder of a `robustcmp run` that is given alone."""
    if store_of(ref) or store_of(cmp):
        from robustcmp.history.reference import compare_with_store

        return compare_with_store(ref, cmp, request, choice, progress)
    if choice != PointChoice():
        raise RobustcmpError("--ref-point, --cmp-point and --machine need a store as a side")
    if len(ref) == 1 and isinstance(ref[0], Path) and not cmp and request.settings.across is None:
        from robustcmp.run.accumulator import judge_folder

        return judge_folder(ref[0], request)
    return compare_inputs(as_results(ref), as_results(cmp), request, progress)


def make_request(options: Mapping[str, Any], *, reads_noise: bool = True) -> Request:
    """`options` go by the library's keywords; one that is None or absent was not given."""
    config, across = read_config(options), options.get("across")
    if not isinstance(across, str | None):
        raise RobustcmpError(f"across must be text such as 'Impl=a,b', not {across!r}")
    request = Request(
        settings=replace(config.settings(), across=across),
        selection=Selection.parse(
            options.get("benchmarks", ()), options.get("axes", ()), options.get("files", ())
        ),
        renames=config.renames,
        policies=config.policies,
        devices=DeviceChoice(
            _device_ids(options.get("ref_devices")),
            _device_ids(options.get("cmp_devices")),
            options.get("ignore_devices", False),
        ),
        jobs=options.get("jobs", 1),
        warnings=tuple(config.warnings()),
        given=config.given,
    )
    return _with_noise(request, config.noise) if config.noise and reads_noise else request


def _with_noise(request: Request, location: Path | str) -> Request:
    """`location` is a profile's file, or a store to learn one from. Both are slow to import."""
    from robustcmp.compare.calibration.profile_format import profile_digest, read_profile

    if is_store(location):
        from robustcmp.history.levels import profile_from_stores

        profile, warnings = profile_from_stores([location], [request.settings.timing])
    else:
        profile, warnings = read_profile(Path(location)), ()
    return request._replace(
        settings=replace(request.settings, noise_profile=profile_digest(profile)),
        profile=profile,
        warnings=(*request.warnings, *warnings),
    )


def _device_ids(ids: Sequence[int] | None) -> tuple[int, ...] | None:
    try:
        return None if ids is None else tuple(map(operator.index, ids))
    except TypeError:
        raise RobustcmpError(f"devices must be a list of ids, not {ids!r}") from None
