"""Score robustcmp.history on a project's real benchmark history.

    python -m evaluation.accuracy.real_history CSV        (README.md explains the classes)

The table has a row for each point, and a column of seconds for each series.

Prints one line per target and exits 1 if any is missed.
"""

import csv
import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import robustcmp
from evaluation.accuracy import score

TARGETS = [
    ("evident step", "found", ">=", 95),
    ("evident slowdown", "prompt", ">=", 90),
    ("reported step", "baseless", "<=", 3),
]
WINDOW = 10  # An evident step has this many points on either side.
PROMPT = 4  # A slowdown should be reported once this many points show it.


def read(table: Path) -> dict[str, np.ndarray]:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    names = [name for name in rows[0] if name not in ("date", "commit")]
    return {
        name.replace("/", "."): np.array([float(row[name] or "nan") for row in rows])
        for name in names
    }


def write_points(series: dict[str, np.ndarray], folder: Path) -> list[Path]:
    """One Google Benchmark result a point, with one value a series."""
    paths = []
    for point, values in enumerate(zip(*series.values(), strict=True)):
        rows = [
            {
                "name": name,
                "iterations": 100,
                "real_time": value,
                "cpu_time": value,
                "time_unit": "s",
            }
            for name, value in zip(series, values, strict=True)
            if np.isfinite(value)
        ]
        paths.append(folder / f"{point:04}.json")
        paths[-1].write_text(json.dumps({"context": {"executable": "bench"}, "benchmarks": rows}))
    return paths


def evident_steps(values: np.ndarray) -> Iterator[tuple[int, float]]:
    """Steps of 5% or more, with a gap of half the step between the points before and after."""
    points = np.flatnonzero(np.isfinite(values))
    logs = np.log(values[points])
    for at in range(WINDOW, len(logs) - WINDOW + 1):
        before, after = logs[at - WINDOW : at], logs[at : at + WINDOW]
        step = np.median(after) - np.median(before)
        gap = after.min() - before.max() if step > 0 else before.min() - after.max()
        if abs(step) >= np.log(1.05) and gap >= abs(step) / 2:
            yield int(points[at]), float(step)


def local_change(values: np.ndarray, point: int) -> float:
    before, after = (part[np.isfinite(part)] for part in (values[:point], values[point:]))
    return float(np.median(after[:7]) / np.median(before[-7:]) - 1)


def has_step(history: robustcmp.History, name: str, point: int, step: float) -> bool:
    return any(
        one.benchmark == name
        and one.kind == "step"
        and abs(one.point - point) <= 2
        and one.change * step > 0
        for one in history.changes
    )


def main(table: Path, targets: list[score.Target] = TARGETS) -> int:
    series, counts = read(table), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        paths = write_points(series, Path(folder))
        whole, so_far = robustcmp.history(paths), {}
        for name, values in series.items():
            for point, step in evident_steps(values):
                counts["evident step"].update(rows=1, found=has_step(whole, name, point, step))
                if step > 0:
                    if point not in so_far:
                        so_far[point] = robustcmp.history(paths[: point + PROMPT])
                    counts["evident slowdown"].update(
                        rows=1, prompt=has_step(so_far[point], name, point, step)
                    )
    for one in whole.changes:
        if one.kind == "step":
            share = local_change(series[one.benchmark], one.point) / one.change
            counts["reported step"].update(rows=1, baseless=share < 0.25)
    return int(score.report(counts, targets) > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
