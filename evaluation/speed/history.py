"""Time `robustcmp history` on simulated stores, beside Apache Otava on the same series.

    python -m evaluation.speed.history [PYTHON]    (a Python that has apache-otava==0.8.0; Linux)

Ours is the whole command, from the store to the report. Otava gets its series in memory, and only
every hundredth of them, as it takes them one at a time.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np

from evaluation.accuracy.history_simulated import DEVIATION, plant_steps, write_store

STATES, NIGHTS = 10_000, 365
FEWER_STATES = 1_000  # for ten times the nights
STEPPING = 5  # Every fifth series has six steps.
TURNS = 9  # A shared machine's speed wanders, so the two tools take turns.
OTAVA_TAKES = 101  # Prime to the above, so that its share of series with steps is the same.
OTAVA = """
import sys, time, numpy
from otava.analysis import compute_change_points
series = numpy.load(sys.argv[1]).tolist()
start = time.process_time()
for values in series:
    compute_change_points(values)
print((time.process_time() - start) / len(series))
"""


def simulated(states: int, nights: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(states, nights))
    plant_steps(rng, noise[::STEPPING])
    return 1e-3 * np.exp(DEVIATION * noise)


@contextmanager
def stored(times: np.ndarray) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        write_store(Path(folder), times, in_full=True)
        yield Path(folder)


def otava_seconds(python: str, times: np.ndarray) -> float:
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, times[::OTAVA_TAKES])
        return len(times) * float(subprocess.check_output([python, "-c", OTAVA, file.name]))


def timed(folder: Path, times: np.ndarray) -> float:
    """Print what the command took, and return its seconds of CPU."""
    size = sum(path.stat().st_size for path in folder.iterdir())
    start = time.perf_counter()
    command = [sys.executable, "-m", "robustcmp", "history", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = usage.ru_utime + usage.ru_stime
    print(
        f"{times.shape[1]:5,} nights of {len(times):6,} states ({size / 2**20:5,.0f} MiB): "
        f"{time.perf_counter() - start:5.1f} s, {seconds:5.1f} s of CPU, "
        f"{usage.ru_maxrss / 2**20:.2f} GiB"
    )
    return seconds


def main() -> None:
    times = simulated(STATES, NIGHTS)
    ours, theirs = [], []
    with stored(times) as folder:
        for _ in range(TURNS):
            ours.append(timed(folder, times))
            theirs += [otava_seconds(python, times) for python in sys.argv[1:]]
    if theirs:
        ratio = median(theirs) / median(ours)
        print(f"Otava would take {median(theirs):,.0f} s of CPU, {ratio:.1f} times as long")
    seconds = []
    for nights in NIGHTS, 10 * NIGHTS:
        with stored(times := simulated(FEWER_STATES, nights)) as folder:
            seconds.append(timed(folder, times))
    short, long = seconds
    print(f"Ten times the nights cost {long / short:.1f} times the CPU")


if __name__ == "__main__":
    main()
