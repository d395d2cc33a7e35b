"""Time whole processes of robustcmp beside nvbench-compare-robust 0.3.0, in one run.

    python -m evaluation.speed.compare .venv-parity/bin/nvbench-compare-robust

Needs Linux and about 4 GB of temporary space. Exits 1 if a target is missed.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

import robustcmp
from evaluation.common import unpacked

OURS = [str(Path(sys.executable).with_name("robustcmp")), "compare"]
FILES = 200
MIB = 1 << 20
# Our time may be at most this share of the incumbent's.
RATIOS = {"one pair": 1.2, "one pass": 0.8, "200 files": 0.4, "200 files, --jobs 1": 0.7}


class Cost(NamedTuple):
    seconds: float
    memory: int  # the peak of the largest process, in bytes


def cost_of(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024)


def race(commands: dict[str, list[str]], repeats: int) -> dict[str, Cost]:
    """Medians over repeats that take turns, so that a busy moment falls on all alike."""
    os.sync()  # or writing the inputs out would slow the first
    rounds = [{name: cost_of(line) for name, line in commands.items()} for _ in range(repeats)]
    costs = {}
    for name in commands:
        times = [r[name].seconds for r in rounds]
        cost = costs[name] = Cost(median(times), max(r[name].memory for r in rounds))
        figures = f"{cost.seconds:7.2f} s {cost.memory / MIB:5.0f} MiB"
        print(f"{name:36} {figures}  ({min(times):.2f} to {max(times):.2f} s)", flush=True)
    return costs


def rewrite(run: Path, target: Path, copies: int) -> Path:
    """The run without its CPU-only benchmark, and with each sample `copies` times."""
    document = json.loads(run.read_text())
    document["benchmarks"] = [bench for bench in document["benchmarks"] if bench["devices"]]
    for state in (state for bench in document["benchmarks"] for state in bench["states"]):
        for summary in state["summaries"] or []:
            if summary["tag"].startswith("nv/json/"):
                name = summary["data"][0]["value"]
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                np.tile(np.fromfile(run.parent / name, "<f4"), copies).tofile(target / name)
            if summary["tag"].startswith("nv/json/") or summary["tag"] == "nv/cold/sample_size":
                summary["data"][-1]["value"] = str(copies * int(summary["data"][-1]["value"]))
    (target / run.name).write_text(json.dumps(document, indent=2))
    return target / run.name


def build(root: Path, name: str, files: int, copies: int = 1) -> list[str]:
    """Two folders of unchanged runs against changed ones, each file with sidecars of its own."""
    suite = root / "h100-1/suite_a"
    for side, pattern in ("ref", "base-*"), ("cmp", "mix*"):
        runs = sorted(suite.glob(f"{pattern}/run.json"))
        sources = [rewrite(run, root / f"{name}-sources" / run.parent.name, copies) for run in runs]
        for number in range(files):
            source, target = sources[number % len(sources)], root / name / side / f"{number}.json"
            for suffix in ("-bin", "-freqs-bin"):
                (folder := target.with_name(target.name + suffix)).mkdir(parents=True)
                for sidecar in source.with_name(source.name + suffix).iterdir():
                    (folder / sidecar.name).hardlink_to(sidecar)
            target.write_text(source.read_text().replace('"run.json-', f'"{target.name}-'))
    return [str(root / name / side) for side in ("ref", "cmp")]


def one_pass(root: Path, number: int) -> str:
    """A folder with one pass over the programs of both CUB and Thrust."""
    folder = root / f"pass-{number}"
    for suite in "cub", "thrust":
        (source,) = root.glob(f"*/{suite}/base-{number:02}")
        shutil.copytree(source, folder, copy_function=os.link, dirs_exist_ok=True)
    return str(folder)


def main(incumbent: str) -> int:
    # pip compiled the incumbent, but does not compile an editable install.
    compileall.compile_dir(Path(robustcmp.__file__).parent, quiet=1)
    with unpacked() as root:
        many = build(root, "many", FILES)
        pair = [f"{folder}/0.json" for folder in many]
        costs = race({"one pair": OURS + pair, "one pair, incumbent": [incumbent, *pair]}, 31)
        costs |= race(
            {
                "200 files": OURS + many,
                "200 files, --jobs 1": [*OURS, *many, "--jobs", "1"],
                "200 files, incumbent": [incumbent, *many],
            },
            21,
        )
        costs |= race(
            {
                "200 files again": OURS + many,
                "ten times the samples": OURS + build(root, "long", FILES, copies=10),
                "ten times the files": OURS + build(root, "more", 10 * FILES),
            },
            5,
        )
    with unpacked("suites.tar.xz") as root:
        passes = [one_pass(root, 0), one_pass(root, 1)]
        costs |= race({"one pass": OURS + passes, "one pass, incumbent": [incumbent, *passes]}, 21)
    seconds = {name: cost.seconds for name, cost in costs.items()}
    checks = [
        (f"{name} / incumbent", seconds[name] / seconds[f"{name.split(',')[0]}, incumbent"], limit)
        for name, limit in RATIOS.items()
    ]
    for name in ("ten times the files", "ten times the samples"):
        checks.append((f"{name} / 200 files", seconds[name] / seconds["200 files again"], 12))
        checks.append((f"{name}, MiB", costs[name].memory / MIB, 300))
    for title, figure, limit in checks:
        print(f"{title:36} {figure:7.2f}  target <= {limit} {'MISSED' if figure > limit else ''}")
    return int(any(figure > limit for _, figure, limit in checks))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
