"""`robustcmp.compare`."""

from collections.abc import Mapping, Sequence

from robustcmp.compare.comparison import run_request
from robustcmp.compare.pairing.filters import Benchmarks
from robustcmp.compare.report import Report
from robustcmp.compare.requests import make_request
from robustcmp.support.files import PathLike, Runs, as_paths


def compare(
    ref: Runs,
    cmp: Runs | None = None,
    *,
    across: str | None = None,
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
    """Compare NVBench results, and label each state FAST, SLOW, SAME, AMBG or ????.

    A setting that is left out comes from `config`, else from the preset, as for the command.
    The environment is never read, so ROBUSTCMP_RULE has no effect here.

    Args:
        ref: A result file or a folder of them; a list means repeated runs.
        cmp: The same for the other side. Left out with `across`, or if `ref` is a run folder.
        across: Two sides within `ref`, as "Impl=simple,cub" or "benchmark=copy,copy_v2".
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
    return run_request(as_paths(ref), () if cmp is None else as_paths(cmp), request)
