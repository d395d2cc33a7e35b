"""NVBench's JSON as a Result, and telling it from NVBench's other output."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.model.measurements import Device, Result, Scalar, State
from robustcmp.readers.names import MAX_AXES
from robustcmp.readers.nvbench.options import typed_options
from robustcmp.readers.nvbench.sidecars import MAX_SAMPLES, SidecarFolders
from robustcmp.readers.nvbench.states import read_states
from robustcmp.readers.values import (
    MAX_TEXT,
    Parts,
    as_list,
    as_program,
    as_text,
    as_whole,
    encodable,
    objects,
)

_MAJOR_VERSION = 1
_NEWEST_MINOR_VERSION = 1
MAX_RESULT_SAMPLES = 2_000_000_000  # Without it, many states could name one large sidecar.
_OTHER_OUTPUTS = {
    "CSV": r"\A\W*Benchmark\W+Device\W+Device Name\b",
    "Markdown": r"^# (Devices|Log|Benchmark Results)\s*$",
}


def recognises(root: dict[str, Any]) -> bool:
    """Whether NVBench wrote a document, be it a result or only a listing."""
    return _is_result(root) or _listing(root) is not None


def name_text(start: str) -> str | None:
    for name, pattern in _OTHER_OUTPUTS.items():
        if re.search(pattern, start, re.MULTILINE):
            return f"is NVBench's {name} output, which has no samples; record with --jsonbin FILE"
    return None


def read(path: Path, document: Any) -> Result:
    """Read the JSON alone; each state loads its sidecars when they are needed."""
    with Parts(path, "meta") as parts:
        meta = document.get("meta") or {}
        versions = meta.get("version") or {}
        revision = as_text((versions.get("nvbench") or {}).get("git_sha") or "")
        warnings = _version_warnings(path, versions.get("json"))
        argv = [encodable(str(word))[:MAX_TEXT] for word in as_list(meta.get("argv"))]
        _require_result(path, document)
        parts.current = "the device list"
        devices = {device.id: device for device in map(_device, as_list(document.get("devices")))}
        parts.current = "the benchmark list"
        benchmarks = as_list(document["benchmarks"])
        options = typed_options(argv, len(benchmarks))
        folders = SidecarFolders(path)
        states: list[State] = []
        for index, benchmark in enumerate(benchmarks):
            parts.current = f"benchmark {index}"
            parts.current = f"benchmark {as_text(benchmark['name'])!r}"
            states += read_states(folders, benchmark, options[index])
    _require_sound(path, states, devices)
    return Result(
        path=path,
        tool="NVBench",
        devices=devices,
        states=tuple(states),
        tool_revision=revision or None,
        sampling_advice="record with --jsonbin",
        warnings=warnings,
        program=as_program(argv[0]) if argv else None,
        program_path=argv[0] if argv else None,
    )


def _require_sound(path: Path, states: Sequence[State], devices: Mapping[int, Device]) -> None:
    for state in states:
        if state.device is not None and state.device not in devices:
            raise RobustcmpError(
                f"{path}: {state.title!r} ran on device {state.device}, which is not listed"
            )
    columns = {(state.benchmark, axis.name) for state in states for axis in state.axes}
    for benchmark, axes in Counter(benchmark for benchmark, _ in columns).most_common(1):
        if axes > MAX_AXES:
            raise RobustcmpError(f"{path}: {benchmark!r} is over the limit of {MAX_AXES} axes")
    sizes = (state.times.size for state in states if state.times)
    if sum(size for size in sizes if 0 < size <= MAX_SAMPLES) > MAX_RESULT_SAMPLES:
        raise RobustcmpError(f"{path}: is over the limit of {MAX_RESULT_SAMPLES:,} samples in all")


def _device(entry: Any) -> Device:
    properties = {
        encodable(key): _property(value)
        for key, value in entry.items()
        if key not in ("id", "name") and isinstance(value, str | int | float)
    }
    return Device(as_whole(entry["id"], "a device's id"), as_text(entry["name"]), properties)


def _property(value: Scalar) -> Scalar:
    """One spelling for a property, however the file was saved."""
    try:
        return as_whole(value, "a property")
    except ValueError:
        text = as_text(value)
        return text.lower() if text in ("True", "False") else text


def _version_warnings(path: Path, version: Any) -> tuple[str, ...]:
    """A new minor version only adds to the format, but a new major one is incompatible."""
    if not version:
        return (f"{path}: has no format version; read as {_MAJOR_VERSION}.0.0",)
    major, minor, patch = (_property(version.get(one, "?")) for one in ("major", "minor", "patch"))
    found = f"{path}: has format version {major}.{minor}.{patch}"
    if isinstance(major, int) and major > _MAJOR_VERSION:
        raise RobustcmpError(f"{found}, but this robustcmp reads {_MAJOR_VERSION}.x; upgrade it")
    if major == _MAJOR_VERSION and minor in range(_NEWEST_MINOR_VERSION + 1):
        return ()
    return (f"{found}; read as {_MAJOR_VERSION}.{_NEWEST_MINOR_VERSION}.0",)


def _require_result(path: Path, root: dict[str, Any]) -> None:
    benchmarks = objects(root.get("benchmarks"))
    if "meta" not in root and any(map(_is_before_1_0, benchmarks)):
        raise RobustcmpError(
            f"{path}: is in NVBench's pre-1.0 layout, from before January 2022; "
            "record it again with a newer NVBench"
        )
    if not _is_result(root):
        raise NotAResultError(
            f"{path}: is an NVBench {_listing(root)} listing, which holds no timings"
        )


def _is_result(root: dict[str, Any]) -> bool:
    has_states = any("states" in benchmark for benchmark in objects(root.get("benchmarks")))
    return has_states or {"meta", "devices", "benchmarks"} <= root.keys()


def _listing(root: dict[str, Any]) -> str | None:
    if any("axes" in benchmark for benchmark in objects(root.get("benchmarks"))):
        return "benchmark"
    if "benchmarks" not in root and any("sm_version" in d for d in objects(root.get("devices"))):
        return "device"
    return None


def _is_before_1_0(benchmark: dict[str, Any]) -> bool:
    states = benchmark.get("states")
    return isinstance(states, dict) or any(
        "description" in state and "name" not in state for state in objects(states)
    )
