"""From paths and options to one Report."""

import operator
import signal
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from robustcmp import units
from robustcmp.config import resolve
from robustcmp.errors import RobustcmpError
from robustcmp.memory import collector_paused, keep_freed_memory
from robustcmp.pairing.devices import DevicePlan
from robustcmp.pairing.filters import Benchmarks, Selection, require_axes
from robustcmp.pairing.inputs import FileGroup, PathLike, Runs, as_path, as_paths, group_files
from robustcmp.pairing.states import Across
from robustcmp.pipeline import Findings, Progress, Request, compare_group
from robustcmp.report.core import Report
from robustcmp.rows import Unmatched
from robustcmp.runfolder import holds_rounds, judge_folder

_GROUPS_PER_JOB = 8  # with fewer, starting a process costs more than it saves


def compare(
    ref: Runs,
    cmp: Runs | None = None,
    *,
    across: str | None = None,
    benchmarks: Benchmarks = (),
    axes: str | Sequence[str] = (),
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
    noise: PathLike | None = None,
    jobs: int = 1,
) -> Report:
    """Compare NVBench results, and label each state FAST, SLOW, SAME, AMBG or ????.

    A setting that is left out comes from `config`, else from the preset, as for the command.
    The environment is never read, so ROBUSTCMP_RULE has no effect here.

    Args:
        ref: A result file or a folder of them; a list means repeated runs.
        cmp: The same for the other side. Left out with `across`, or if `ref` is a run folder.
        across: Two values of one axis to compare within `ref`, as "Impl=simple,cub".
        benchmarks: Names to keep; `(name, axis_filters)` narrows one benchmark.
        axes: Filters for every benchmark, as "N=2^20" or "T=[I32,F64]".
        ref_devices, cmp_devices: Device ids, paired by position.
        ignore_devices: Compare different GPU models.
        rule: "bootstrap", the default, or "nvbench" for the verdicts of NVBench's own tool.
        preset: "default", "strict" or "permissive": how much evidence a verdict takes.
        config: A TOML file of settings, as `--dump-config` prints.
        timing: "gpu" (cold; CPU time for CPU-only benchmarks), "cpu" or "batch".
        margin, margin_time: The change that matters: the larger of a fraction and seconds.
        confidence: Of the interval, two-sided; FAST and SLOW need it to exclude zero.
        same_confidence: With which SAME lies within the margin, one-sided.
        seed: Of the bootstrap.
        noise: A profile that `calibrate` wrote.
        jobs: Processes for folders. The report does not depend on it.

    Raises:
        RobustcmpError: On bad input or options, or if there is nothing to compare.
    """
    request = keyword_request(
        across=across,
        benchmarks=benchmarks,
        axes=axes,
        ref_devices=ref_devices,
        cmp_devices=cmp_devices,
        ignore_devices=ignore_devices,
        config=config,
        noise=noise,
        jobs=jobs,
        rule=rule,
        preset=preset,
        timing=timing,
        margin=margin,
        margin_time=margin_time,
        confidence=confidence,
        same_confidence=same_confidence,
        seed=seed,
    )
    return run_request(as_paths(ref), () if cmp is None else as_paths(cmp), request)


def keyword_request(
    *,
    across: str | None = None,
    benchmarks: Benchmarks,
    axes: str | Sequence[str],
    ref_devices: Sequence[int] | None,
    cmp_devices: Sequence[int] | None,
    ignore_devices: bool,
    config: PathLike | None,
    noise: PathLike | None,
    jobs: int = 1,
    **settings: str | float | None,
) -> Request:
    """The library's keywords, checked and parsed."""
    config_path, profile = (None if path is None else as_path(path) for path in (config, noise))
    if not isinstance(across, str | None):
        raise RobustcmpError(f"across must be text such as 'Impl=a,b', not {across!r}")
    return replace(
        Request.configured(resolve(config_path, profile=profile, **settings), across),
        selection=Selection.parse(benchmarks, axes),
        devices=DevicePlan(_device_ids(ref_devices), _device_ids(cmp_devices), ignore_devices),
        jobs=jobs,
    )


def _device_ids(ids: Sequence[int] | None) -> tuple[int, ...] | None:
    try:
        return None if ids is None else tuple(map(operator.index, ids))
    except TypeError:
        raise RobustcmpError(f"devices must be a list of ids, not {ids!r}") from None


@collector_paused()
def run_request(
    ref: Sequence[Path], cmp: Sequence[Path], request: Request, progress: Progress | None = None
) -> Report:
    across = None if request.settings.across is None else Across.parse(request.settings.across)
    if len(ref) == 1 and not cmp and not across:
        request.settings.require_bootstrap("judging a run folder")
        return make_report(*judge_folder(ref[0], request))
    if bool(cmp) == bool(across):
        raise RobustcmpError("give two sides to compare, or one side and an axis to compare across")
    if folder := next(filter(holds_rounds, [*ref, *cmp]), None):
        raise RobustcmpError(
            f"{folder}: holds both sides of a `robustcmp run`; give it alone, or name its results"
        )
    if len(ref) > 1 or len(cmp) > 1:
        request.settings.require_bootstrap("judging repeated runs")
    total = Findings()
    for findings in _compare_groups(group_files(ref, cmp), request, progress):
        total.rows += findings.rows
        total.unmatched += findings.unmatched
        total.warnings += findings.warnings
        total.errors += findings.errors
        total.catalogue |= findings.catalogue
    if not total.errors:
        request.selection.require_matches(total.catalogue)
        if across:
            require_axes((across.ref, across.cmp), [axis for _, axis in total.catalogue if axis])
    return make_report(total, request)


def make_report(findings: Findings, request: Request) -> Report:
    if not findings.rows:
        raise RobustcmpError(_why_no_rows(findings, request))
    if request.settings.timing != "gpu" and all(row.change is None for row in findings.rows):
        raise RobustcmpError(
            f"nothing to compare: no state has a {request.settings.timing} time on both sides"
        )
    warnings = [*request.warnings, *findings.warnings]
    if request.settings.rule != "bootstrap":  # only its displays have a section for them
        warnings += _one_sided_warnings(findings.unmatched)
    return Report(
        rows=tuple(findings.rows),
        unmatched=tuple(findings.unmatched),
        warnings=tuple(dict.fromkeys(warnings)),
        errors=tuple(findings.errors),
        settings=request.settings,
    )


def _one_sided_warnings(entries: Iterable[Unmatched]) -> Iterator[str]:
    groups: dict[tuple[str, str | None, str, str], list[str]] = {}
    for one in entries:
        groups.setdefault((one.side, one.file, one.benchmark, one.message), []).append(one.state)
    for (side, file, benchmark, cause), states in groups.items():
        yield (
            f"{file}: left out {units.count(len(states), 'state')} of {benchmark} on the {side} "
            f"side, from {states[0]!r} on: {cause}"
        )


def _why_no_rows(findings: Findings, request: Request) -> str:
    if findings.errors:
        return "; ".join(findings.errors)
    if findings.unmatched:
        first = findings.unmatched[0]
        return (
            "nothing to compare: no state is on both sides; "
            f"for {first.benchmark!r} in {first.file}, {first.message}"
        )
    if request.selection:
        return "nothing to compare: no state passes all the filters together"
    return f"nothing to compare: {next(iter(findings.warnings), 'the results hold no states')}"


def _compare_groups(
    groups: Sequence[FileGroup], request: Request, progress: Progress | None
) -> Iterator[Findings]:
    if not isinstance(request.jobs, int) or request.jobs < 1:
        raise RobustcmpError(f"jobs must be a whole number from 1 up, not {request.jobs!r}")
    keep_freed_memory()
    within = progress and (lambda share: progress(share / len(groups)))
    jobs = min(request.jobs, len(groups) // _GROUPS_PER_JOB)
    if jobs < 2:
        yield from (compare_group(group, request, within) for group in groups)
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Ctrl-C reaches the whole process group; only this process should act on it.
    pool = ProcessPoolExecutor(jobs, None, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        for findings in pool.map(partial(compare_group, request=request), groups, chunksize=2):
            if within:
                within(1)
            yield findings
    except BrokenExecutor:
        raise RobustcmpError("a worker process died, perhaps for want of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)
