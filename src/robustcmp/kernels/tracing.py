"""Running the states of a result once more, under the probe, and storing what they launched.

The traced process is one of its own, and its times are thrown away.
"""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from robustcmp.errors import RobustcmpError
from robustcmp.kernels.events import LOG, read_events
from robustcmp.kernels.probe import probe_library
from robustcmp.kernels.sidecar import sidecar_of
from robustcmp.kernels.stored import read_traces, traces_json
from robustcmp.model.keys import StateKey, keys_of
from robustcmp.model.measurements import Result
from robustcmp.model.traces import StateTrace
from robustcmp.readers.drivers import NVBENCH
from robustcmp.readers.programs import Program
from robustcmp.readers.registry import read_result
from robustcmp.support import units
from robustcmp.support.files import require_writable, write_atomically
from robustcmp.support.process import HANG_AFTER, ProgramError, run_jobs

_LINES_OF_LOG = 3


class Traced(NamedTuple):
    """What `trace` stored."""

    path: Path  # the sidecar
    states: int
    warnings: tuple[str, ...]


def trace_result(
    program: Program,
    path: Path,
    wanted: Collection[StateKey] | None = None,
    hang_after: float = HANG_AFTER,
) -> Traced:
    """Trace every state of the result at `path` that ran on a GPU, with the program that wrote it.

    With `wanted`, only those states are traced, and the sidecar keeps its others. The caller then
    vouches that the program has the code that was measured.
    """
    result, sidecar = read_result(path), sidecar_of(path)
    chosen = _choose(result, wanted)
    require_writable(sidecar)
    program = replace(program, driver=NVBENCH)
    if wanted is not None:
        program = program.narrowed(path, {key.bare() for key in chosen.values()})
    traced, seen = _run(program, path, hang_after)
    traces = _match(result, chosen, traced, seen)
    if not traces:
        raise RobustcmpError(_why_none(program, result, traced, seen))
    doubts = list(_doubts(result, traced, traces))
    kept: dict[int, StateTrace] = {}
    if wanted is None:
        doubts += _rebuilt(program, path)
    else:
        with suppress(RobustcmpError):  # There is none, or it is of no use and is replaced.
            kept, _ = read_traces(sidecar, result)
    write_atomically(sidecar, traces_json(result, kept | traces, doubts))
    warnings = [f"{sidecar}: {doubt}" for doubt in doubts]
    if untraced := [key for index, key in chosen.items() if index not in traces]:
        warnings.append(
            f"{sidecar}: lacks {units.count(len(untraced), 'state')} that the program did not "
            f"time, from {untraced[0].title} on"
        )
    return Traced(sidecar, len(traces), tuple(warnings))


def _choose(result: Result, wanted: Collection[StateKey] | None) -> dict[int, StateKey]:
    """The keys of the states to trace, by their index."""
    if result.tool != "NVBench":
        raise RobustcmpError(f"{result.path}: is from {result.tool}; only NVBench can be traced")
    chosen = {
        index: key
        for index, (state, key) in enumerate(
            zip(result.states, keys_of(result.states), strict=True)
        )
        if state.device is not None and state.skip_reason is None
        if wanted is None or key.bare() in wanted
    }
    if not chosen:
        raise RobustcmpError(f"{result.path}: nothing to trace, as no such state ran on a GPU")
    return chosen


def _run(program: Program, result: Path, hang_after: float) -> tuple[Result, dict[int, StateTrace]]:
    """The result of a run under the probe, and the traces by the index of their state in it."""
    library = probe_library(program.command, program.folder)
    with tempfile.TemporaryDirectory(prefix="robustcmp-trace-") as name:
        folder = Path(name).absolute()
        environment = {
            **(os.environ if program.environment is None else program.environment),
            "CUDA_INJECTION64_PATH": str(library),
            "ROBUSTCMP_PROBE_FOLDER": str(folder),
        }
        assert program.driver.with_profile
        command = program.driver.with_profile(program.command, result, folder / LOG)
        program = replace(program, command=command, environment=environment)
        try:
            run_jobs([program.job(folder / "run.json")], hang_after=hang_after)
            traced = program.read(folder / "run.json")
        except ProgramError as error:  # Its message names a log that goes with the folder.
            ending = " | ".join(error.tail[-_LINES_OF_LOG:])
            raise RobustcmpError(
                f"{program.title} {error.fault}"
                + (f" when run with --profile; its output ends: {ending}" if ending else "")
            ) from None
        return traced, read_events(folder, len(traced.states))


def _match(
    result: Result, chosen: Mapping[int, StateKey], traced: Result, seen: Mapping[int, StateTrace]
) -> dict[int, StateTrace]:
    """The traces by the index of their state in `result`."""
    # A result of one GPU may be traced on a GPU that has another id.
    has_one_device = len({state.device for state in result.states} - {None}) == 1
    by_key: dict[StateKey, StateTrace] = {}
    for index, (state, key) in enumerate(zip(traced.states, keys_of(traced.states), strict=True)):
        if index in seen and state.device is not None and state.skip_reason is None:
            device = traced.devices.get(state.device)
            by_key[key] = replace(seen[index], gpu=device.name if device else None)
            if has_one_device:
                by_key.setdefault(replace(key, device=None), by_key[key])
    found = {
        i: by_key.get(key) or by_key.get(replace(key, device=None)) for i, key in chosen.items()
    }
    return {index: trace for index, trace in found.items() if trace}


def _why_none(
    program: Program, result: Result, traced: Result, seen: Mapping[int, StateTrace]
) -> str:
    has_run = any(state.gpu and state.skip_reason is None for state in traced.states)
    if has_run and not seen:
        return (
            f"{program.title} did not mark its timed regions, as its NVBench is too old: "
            "tracing needs one whose --profile calls cudaProfilerStart, such as cuda-bench 0.3.0"
        )
    reason = next(filter(None, (state.skip_reason for state in traced.states)), None)
    cause = f"; it skipped one with: {reason}" if reason else ""
    return f"{program.title} timed none of the states of {result.path}{cause}"


def _doubts(result: Result, traced: Result, traces: Mapping[int, StateTrace]) -> Iterator[str]:
    """Signs that the trace shows other work than was measured. Every comparison repeats them."""
    if result.program and traced.program and result.program != traced.program:
        yield f"is a trace of {traced.program}, but the result is from {result.program}"
    ids = {result.states[index].device for index in traces}
    measured = {device.name for device in result.devices.values() if device.id in ids}
    if measured and (others := {trace.gpu for trace in traces.values() if trace.gpu} - measured):
        yield f"was traced on {min(others)}, but the result is from {min(measured)}"


def _rebuilt(program: Program, result: Path) -> Iterator[str]:
    for word in program.command:
        file = (program.folder or Path()) / word
        is_code = os.access(file, os.R_OK if word.endswith(".py") else os.X_OK) and file.is_file()
        if is_code and file.stat().st_mtime > result.stat().st_mtime:
            yield f"may show other code than was measured, as {word} was newer than the result"
