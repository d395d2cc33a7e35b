"""pyperf's JSON: for each benchmark, a few values from each of several runs."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import BYTES, Host, MetricValues, Result, State
from robustcmp.readers.inline import averaged_state, summarise
from robustcmp.readers.names import path_axes, split_path
from robustcmp.readers.values import (
    Parts,
    as_amount,
    as_date,
    as_list,
    as_number,
    as_numbers,
    as_optional_text,
    as_text,
    objects,
)

_VERSIONS = ("1.0", "1", "5", "6")  # A tool that saves the file again may turn "1.0" into 1.
_METRICS = {"byte": ("memory", BYTES), "integer": ("value", "")}
_FASTEST_START = 0.005  # No Python process starts and imports pyperf in fewer seconds.
_SCALING_GOVERNORS = ("powersave", "ondemand", "conservative", "schedutil")


class _Run(NamedTuple):
    metadata: Mapping[str, Any]  # It includes that of the benchmark and the file.
    values: list[float]  # Warm-ups are kept apart, so a run that only calibrates has none.


def recognises(root: Mapping[str, Any]) -> bool:
    return "version" in root and any("runs" in one for one in objects(root.get("benchmarks")))


def read(path: Path, root: Mapping[str, Any]) -> Result:
    with Parts(path, "the version") as parts:
        if (version := as_text(root["version"])) not in _VERSIONS:
            raise RobustcmpError(f"{path}: has pyperf's format {version}; robustcmp reads 1.0")
        states: list[State] = []
        runs: list[_Run] = []
        for index, benchmark in enumerate(as_list(root["benchmarks"])):
            parts.current = f"benchmark {index}"
            own = _runs(root, benchmark)
            states.append(_state(own))
            runs += own
        parts.current = "the metadata"
        first = runs[0].metadata
        return Result(
            path=path,
            tool="pyperf",
            devices={},
            states=tuple(states),
            host=_host(first),
            commit=as_optional_text(first.get("commit_id")),
            date=as_date(first.get("date")),
        )


def _runs(root: Mapping[str, Any], benchmark: Mapping[str, Any]) -> list[_Run]:
    common = benchmark.get("metadata") or benchmark.get("common_metadata") or {}
    runs = [
        _Run(
            ChainMap(run.get("metadata") or {}, common, root.get("metadata") or {}),
            as_numbers(run.get("values", run.get("samples")), "a value"),
        )
        for run in as_list(benchmark["runs"])
    ]
    if not runs:
        raise ValueError("it has no runs")
    return runs


def _state(runs: Sequence[_Run]) -> State:
    metadata = runs[0].metadata
    benchmark, arguments = split_path(as_text(metadata["name"]))
    axes = path_axes(arguments)
    values = [value for run in runs for value in run.values]
    unit = as_text(metadata.get("unit", "second"))
    if unit != "second" and unit not in _METRICS:
        raise ValueError(f"its unit is {unit!r}, which pyperf does not have")
    state = averaged_state(benchmark, axes, summarise(values) if unit == "second" else None)
    if unit in _METRICS and values:
        if any(as_amount(value) is None for value in values):
            raise ValueError("a value is not a finite number")
        state = state._replace(metrics=(MetricValues(*_METRICS[unit], tuple(values)),))
    return state._replace(processes=_processes(runs))


def _processes(runs: Sequence[_Run]) -> int:
    """How many processes measured. Other programs write this format from a single one."""
    measured = [run for run in runs if run.values]
    if not any(key in runs[0].metadata for key in ("perf_version", "calibrate_loops")):
        return 1
    # With --in-process, pyperf itself goes from one run to the next without a pause.
    pauses = [
        as_number(later["uptime"], "uptime")
        - as_number(earlier["uptime"], "uptime")
        - as_number(later["duration"], "duration")
        for earlier, later in pairwise(run.metadata for run in measured)
        if "uptime" in earlier and "uptime" in later and "duration" in later
    ]
    return 1 if pauses and abs(median(pauses)) < _FASTEST_START else max(len(measured), 1)


def _host(metadata: Mapping[str, Any]) -> Host:
    governors = as_optional_text(metadata.get("cpu_config")) or ""
    build = as_optional_text(metadata.get("python_config_args")) or ""
    return Host(
        name=as_optional_text(metadata.get("hostname")),
        cpu=as_optional_text(metadata.get("cpu_model_name")),
        scales_frequency=any(f"governor:{name}" in governors for name in _SCALING_GOVERNORS),
        debug_build="Python" if "--with-pydebug" in build else None,
    )
