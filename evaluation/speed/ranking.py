"""Time `robustcmp rank` on 10,000 candidates of four states, as whole processes.

    python -m evaluation.speed.ranking

The NVBench results are copies of a recorded tuning, as one file with an axis and as a file for
each candidate. The table has ten samples of each state.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas

from evaluation.common import unpacked

CANDIDATES, SAMPLES, REPEATS = 10_000, 10, 3


def write_inputs(recorded: Path, folder: Path) -> dict[str, list[object]]:
    """Each case's arguments. Every copy shares the recorded sidecars, and reads them anew."""
    document = json.loads(recorded.read_text())
    (folder / "files").mkdir()
    for place in folder, folder / "files":
        for sidecars in recorded.parent.glob(f"{recorded.name}-*"):
            subprocess.run(["cp", "-r", sidecars, place], check=True)
    for number in range(CANDIDATES):
        (folder / f"files/{number}.json").write_bytes(recorded.read_bytes())
    benchmark = document["benchmarks"][0]
    benchmark["states"] = [
        state | {"axis_values": [*state["axis_values"], axis]}
        for axis in ({"name": "V", "type": "int64", "value": str(n)} for n in range(CANDIDATES))
        for state in benchmark["states"]
    ]
    (folder / "one.json").write_text(json.dumps(document))
    index = pandas.MultiIndex.from_product([range(CANDIDATES), range(4), range(SAMPLES)])
    times = np.random.default_rng(0).normal(50, 1, len(index))
    table = index.to_frame(name=["V", "N", "time_us"]).assign(benchmark="sum", time_us=times)
    table.to_parquet(folder / "table.parquet", index=False)
    return {
        "a table": [folder / "table.parquet", "--across", "V"],
        "one NVBench file": [folder / "one.json", "--across", "V"],
        "a file each": [folder / "files", "--across", "file"],
    }


def main() -> None:
    with unpacked("suites.tar.xz") as suites, tempfile.TemporaryDirectory() as folder:
        recorded = next(suites.glob("*/tuning/pass-00/base.json"))
        for name, arguments in write_inputs(recorded, Path(folder)).items():
            seconds = []
            for _ in range(REPEATS):
                start = time.perf_counter()
                command = [sys.executable, "-m", "robustcmp", "rank", *map(str, arguments)]
                subprocess.run(command, check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
            print(f"{name:18} {statistics.median(seconds):5.1f} s   target: under 10 s")


if __name__ == "__main__":
    main()
