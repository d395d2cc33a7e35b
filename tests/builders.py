"""Synthetic NVBench results, written as release 0.3.0 writes them."""

import json
from dataclasses import dataclass, field

import numpy as np

H100 = {
    "id": 0,
    "name": "NVIDIA H100 80GB HBM3",
    "sm_version": 900,
    "ptx_version": 900,
    "sm_default_clock_rate": 1980000000,
    "number_of_sms": 132,
    "global_memory_size": 85017493504,
    "global_memory_bus_width": 5120,
    "global_memory_bus_bandwidth": 3352320000000,
    "l2_cache_size": 52428800,
}
_TYPES = {int: "int64", float: "float64", str: "string"}


def samples(time=100e-6, *, spread=0.002, size=400, seed=0):
    return time * np.exp(np.random.default_rng(seed).normal(0, spread, size))


@dataclass
class State:
    """`times` are the samples; a device of None makes a CPU-only state."""

    times: np.ndarray = field(default_factory=samples)
    axes: dict = field(default_factory=dict)
    benchmark: str = "bench"
    device: int | None = 0
    clock: float = 1.98e9
    overhead: float = 30e-6
    batch: float | None = None
    elements: int | None = None
    bytes: int | None = None
    skip: str | None = None


def write_result(path, *states, devices=(H100,), sidecars=True, quartiles=True, git_sha="deb95d3"):
    """Write `states` to `path`, and return it. An axis named Elements is a power of two."""
    path.parent.mkdir(parents=True, exist_ok=True)
    benchmarks = {}
    for number, state in enumerate(states):
        benchmark = benchmarks.setdefault(state.benchmark, _benchmark(state, len(benchmarks)))
        if state.device is not None and state.device not in benchmark["devices"]:
            benchmark["devices"].append(state.device)
        summaries = None if state.skip is not None else _summaries(state, quartiles)
        if summaries and sidecars:
            summaries += _sidecars(state, path, number)
        benchmark["states"].append(_state(state, summaries))
    version = {"major": 1, "minor": 0, "patch": 0, "string": "1.0.0"}
    meta = {"argv": ["bench"], "version": {"json": version, "nvbench": {"git_sha": git_sha}}}
    document = {"meta": meta, "devices": list(devices), "benchmarks": list(benchmarks.values())}
    path.write_text(json.dumps(document, indent=1))
    return path


def _benchmark(state, index):
    axes = [
        {"name": name, "type": _TYPES[type(value)], "flags": "pow2" if name == "Elements" else ""}
        for name, value in state.axes.items()
    ]
    devices = None if state.device is None else []
    name = state.benchmark
    return {"name": name, "index": index, "devices": devices, "axes": axes or None, "states": []}


def _state(state, summaries):
    items = [] if state.device is None else [f"Device={state.device}"]
    for name, value in state.axes.items():
        items.append(
            f"{name}=2^{value.bit_length() - 1}" if name == "Elements" else f"{name}={value}"
        )
    return {
        "name": " ".join(items),
        "device": 1413749418 if state.device is None else state.device,
        "axis_values": [_named(name, value) for name, value in state.axes.items()] or None,
        "summaries": summaries,
        "is_skipped": state.skip is not None,
        **({} if state.skip is None else {"skip_reason": state.skip}),
    }


def _named(name, value):
    return {"name": name, "type": _TYPES[type(value)], "value": str(value)}


def _summaries(state, quartiles):
    times = np.asarray(state.times, float)
    kind = "nv/cpu_only" if state.device is None else "nv/cold"
    values = {f"{kind}/sample_size": len(times)}
    if len(times):
        if state.device is None:
            values |= _statistics(f"{kind}/time/cpu", times, quartiles)
        else:
            values |= _statistics(f"{kind}/time/cpu", times + state.overhead, quartiles)
            values |= _statistics(f"{kind}/time/gpu", times, quartiles)
            values["nv/cold/sm_clock_rate/mean"] = float(state.clock)
    if state.elements:
        values[f"{kind}/bw/item_rate"] = float(state.elements / times.mean())
    if state.bytes:
        values[f"{kind}/bw/global/bytes_per_second"] = float(state.bytes / times.mean())
    if state.batch:
        values |= {"nv/batch/sample_size": 1000, "nv/batch/time/gpu/mean": float(state.batch)}
    return [{"tag": tag, "data": [_named("value", value)]} for tag, value in values.items()]


def _statistics(prefix, times, quartiles):
    deviation = times.std(ddof=1) if len(times) > 4 else np.inf
    values = {"min": times.min(), "max": times.max(), "mean": times.mean()}
    values |= {"stdev/absolute": deviation, "stdev/relative": deviation / times.mean()}
    if quartiles:
        q1, median, q3 = (
            np.sort(times)[int(p * (len(times) - 1) + 0.5)] for p in (0.25, 0.5, 0.75)
        )
        values |= {"q1": q1, "median": median, "q3": q3, "iqr/absolute": q3 - q1}
        if len(times) > 4:
            values["iqr/relative"] = (q3 - q1) / median
    return {f"{prefix}/{name}": float(value) for name, value in values.items()}


def _sidecars(state, path, number):
    kind = "nv/cpu_only" if state.device is None else "nv/cold"
    contents = {("bin", f"{kind}/sample_times"): state.times}
    if state.device is not None:
        contents["freqs-bin", "nv/cold/sample_freqs"] = np.full(len(state.times), state.clock)
    summaries = []
    for (folder, tag), values in contents.items():
        name = f"{path.name}-{folder}/{number}.bin"
        (path.parent / name).parent.mkdir(exist_ok=True)
        np.asarray(values, "<f4").tofile(path.parent / name)
        data = [_named("filename", name), _named("size", len(values))]
        summaries.append({"tag": f"nv/json/{folder}:{tag}", "data": data})
    return summaries
