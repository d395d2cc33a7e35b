"""A result file's JSON, as a Result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Device, Result, Scalar, State
from robustcmp.readers.nvbench.kinds import require_result
from robustcmp.readers.nvbench.sidecars import MAX_SAMPLES
from robustcmp.readers.nvbench.states import MAX_AXES, read_states
from robustcmp.readers.values import as_list, as_text, as_whole, encodable

FORMAT_VERSION = "1.0.0"
MAX_RESULT_SAMPLES = 2_000_000_000  # or many states could name one large sidecar

# What indexing and converting raise when a part of the document has the wrong shape.
_WRONG_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


def read(path: Path, document: Any) -> Result:
    """Read the JSON alone; each state loads its sidecars when they are needed."""
    require_result(path, document)
    part = "the device list"
    try:
        devices = {device.id: device for device in map(_device, as_list(document.get("devices")))}
        part = "the benchmark list"
        states: list[State] = []
        for index, benchmark in enumerate(as_list(document["benchmarks"])):
            part = f"benchmark {index}"
            part = f"benchmark {as_text(benchmark['name'])!r}"
            states += read_states(path, benchmark)
        part = "meta"
        versions = (document.get("meta") or {}).get("version") or {}
        revision = as_text((versions.get("nvbench") or {}).get("git_sha") or "")
        warnings = _version_warnings(path, versions.get("json"))
    except _WRONG_SHAPE as error:
        raise RobustcmpError(f"{path}: {part} is malformed: {_cause(error)}") from None
    _require_sound(path, states, devices)
    overheads = sorted(filter(None, (state.overhead for state in states)))
    return Result(
        path=path,
        tool="NVBench",
        devices=devices,
        states=tuple(states),
        usual_overhead=overheads[len(overheads) // 2] if overheads else None,
        tool_revision=revision or None,
        sampling_hint="record with --jsonbin",
        warnings=warnings,
    )


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    return str(error) if isinstance(error, ValueError) else "an entry has the wrong JSON type"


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
    if not version:
        return (f"{path}: has no format version; read as {FORMAT_VERSION}",)
    found = ".".join(str(_property(version.get(part, "?"))) for part in ("major", "minor", "patch"))
    if found == FORMAT_VERSION:
        return ()
    return (f"{path}: has format version {found}; read as {FORMAT_VERSION}",)
