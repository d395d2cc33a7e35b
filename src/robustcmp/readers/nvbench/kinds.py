"""Telling NVBench's results from its other output, and from other tools'."""

import re
from pathlib import Path
from typing import Any

from robustcmp.errors import NotAResultError, RobustcmpError
from robustcmp.readers.values import objects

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


def require_result(path: Path, root: dict[str, Any]) -> None:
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
