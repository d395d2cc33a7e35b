"""Synthetic results of Google Benchmark, pyperf and pytest-benchmark."""

import json
import statistics


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def repetition(name, nanoseconds, **more):
    times = {"real_time": nanoseconds, "cpu_time": nanoseconds, "time_unit": "ns"}
    return (
        {"name": name, "run_name": name, "run_type": "iteration", "iterations": 99} | times | more
    )


def google_benchmark(*entries, **context):
    return {"context": {"host_name": "box", "num_cpus": 8} | context, "benchmarks": list(entries)}


def pyperf(name, workers, *, pause=0.1, **metadata):
    """`workers` holds each process's values; a calibration run comes before them."""
    runs = [{"metadata": {"calibrate_loops": 8}, "warmups": [[1, 9.0], [8, 9.0]]}]
    for index, values in enumerate(workers):
        clock = {"uptime": 100 + index * (0.5 + pause), "duration": 0.5}
        runs.append({"metadata": clock, "warmups": [[8, 9.0]], "values": list(values)})
    common = {"name": name, "unit": "second", "perf_version": "2.9.0"} | metadata
    return {"version": "1.0", "metadata": common, "benchmarks": [{"runs": runs}]}


def pytest_case(name, rounds, *, params=None, module="test_a.py", **more):
    stats = {"rounds": len(rounds), "mean": statistics.mean(rounds), "data": list(rounds)}
    return {"name": name, "fullname": f"{module}::{name}", "params": params, "stats": stats} | more


def pytest_benchmark(*cases, cpu="Xeon", commit="unversioned"):
    return {
        "machine_info": {"node": "box", "cpu": {"brand_raw": cpu}},
        "commit_info": {"id": commit},
        "benchmarks": list(cases),
    }
