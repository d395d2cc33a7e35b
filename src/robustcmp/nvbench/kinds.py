"""What a JSON document is, when it is not a result in the 1.0 layout."""

from pathlib import Path
from typing import Any

from robustcmp.errors import NotAResultError, RobustcmpError

_OTHER_TOOLS = {
    "Google Benchmark": {"context", "benchmarks"},
    "pytest-benchmark": {"machine_info", "benchmarks"},
    "pyperf": {"version", "metadata", "benchmarks"},
}


def require_result(path: Path, document: Any) -> None:
    root = document if isinstance(document, dict) else {}
    benchmarks = _objects(root.get("benchmarks"))
    if "meta" not in root and any(map(_is_before_1_0, benchmarks)):
        raise RobustcmpError(
            f"{path}: is in NVBench's pre-1.0 layout, from before January 2022; "
            "record it again with a newer NVBench"
        )
    if any("states" in benchmark for benchmark in benchmarks):
        return
    if not {"meta", "devices", "benchmarks"} <= root.keys():
        raise NotAResultError(f"{path}: is {_kind(root, benchmarks)}")


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_before_1_0(benchmark: dict[str, Any]) -> bool:
    states = benchmark.get("states")
    return isinstance(states, dict) or any(
        "description" in state and "name" not in state for state in _objects(states)
    )


def _kind(root: dict[str, Any], benchmarks: list[dict[str, Any]]) -> str:
    if any("axes" in benchmark for benchmark in benchmarks):
        return "an NVBench benchmark listing, which holds no timings"
    if "benchmarks" not in root and any("sm_version" in d for d in _objects(root.get("devices"))):
        return "an NVBench device listing, which holds no timings"
    for tool, keys in _OTHER_TOOLS.items():
        if keys <= root.keys():
            return f"{tool} output, not an NVBench result"
    if isinstance(name := root.get("format"), str) and name.startswith("robustcmp-"):
        return f"a saved {name[:50].replace('-', ' ')}, not an NVBench result"
    return "JSON, but not an NVBench result"
