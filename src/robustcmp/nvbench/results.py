"""A result file's JSON, as a Result."""

import contextlib
from pathlib import Path
from typing import Any

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.files import load_json
from robustcmp.model import Device, Result, Scalar, State
from robustcmp.nvbench.states import read_states

FORMAT_VERSION = (1, 0, 0)

# What indexing and converting raise when a part of the document has the wrong shape.
_WRONG_SHAPE = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


def read_result(path: Path) -> Result:
    """Read the JSON alone; `measure` reads a state's sidecars when they are needed."""
    document = load_json(path)
    part = "the top level"
    try:
        _require_result(path, document)
        part = "the device list"
        devices = {device.id: device for device in map(_device, document.get("devices") or ())}
        states: list[State] = []
        for index, benchmark in enumerate(document["benchmarks"] or ()):
            part = f"benchmark {index}"
            part = f"benchmark {benchmark['name']!r}"
            states += read_states(benchmark)
        part = "meta"
        versions = (document.get("meta") or {}).get("version") or {}
        revision = (versions.get("nvbench") or {}).get("git_sha")
        warnings = _version_warnings(path, versions.get("json"))
    except _WRONG_SHAPE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise RobustcmpError(f"{path}: {part} is malformed: {cause}") from None
    for state in states:
        if state.device is not None and state.device not in devices:
            raise RobustcmpError(f"{path}: {state.title!r} ran on a device that is not listed")
    overheads = sorted(filter(None, (state.overhead for state in states)))
    return Result(
        path=path,
        devices=devices,
        states=tuple(states),
        usual_overhead=overheads[len(overheads) // 2] if overheads else None,
        nvbench_revision=str(revision) if revision else None,
        warnings=warnings,
    )


def _require_result(path: Path, document: Any) -> None:
    """Say what the document is, if it is not a result in the 1.0 layout."""
    keys = document.keys() if isinstance(document, dict) else set()
    benchmarks = document["benchmarks"] if "benchmarks" in keys else None
    first = benchmarks[0] if isinstance(benchmarks, list) and benchmarks else None
    fields = first.keys() if isinstance(first, dict) else set()
    if "states" in fields and "meta" not in keys and _is_untagged(benchmarks):
        raise RobustcmpError(
            f"{path}: is in NVBench's pre-1.0 layout, from before January 2022; "
            "record it again with a newer NVBench"
        )
    if "states" in fields or {"meta", "devices", "benchmarks"} <= keys:
        return
    if "axes" in fields:
        kind = "an NVBench benchmark listing, which holds no timings"
    elif "devices" in keys and "benchmarks" not in keys:
        kind = "an NVBench device listing, which holds no timings"
    elif {"context", "benchmarks"} <= keys:
        kind = "Google Benchmark output, not an NVBench result"
    elif {"machine_info", "benchmarks"} <= keys:
        kind = "pytest-benchmark output, not an NVBench result"
    elif "format" in keys and str(document["format"]).startswith("robustcmp-"):
        kind = f"a saved {document['format'].replace('-', ' ')}, not an NVBench result"
    else:
        kind = "JSON, but not an NVBench result"
    raise NotAResultError(f"{path}: is {kind}")


def _is_untagged(benchmarks: Any) -> bool:
    states = benchmarks[0]["states"]
    return isinstance(states, dict) or any("name" not in state for state in states or ())


def _device(entry: Any) -> Device:
    properties = {key: _scalar(value) for key, value in entry.items() if key not in ("id", "name")}
    return Device(int(entry["id"]), str(entry["name"]), properties)


def _scalar(value: Any) -> Scalar:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return int(float(value))
    return str(value)


def _version_warnings(path: Path, version: Any) -> tuple[str, ...]:
    if not version:
        return (f"{path}: has no format version; read as 1.0.0",)
    found = tuple(int(version[part]) for part in ("major", "minor", "patch"))
    if found == FORMAT_VERSION:
        return ()
    return (f"{path}: has format version {'.'.join(map(str, found))}; read as 1.0.0",)
