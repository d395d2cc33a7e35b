"""False alarms and catches on three other tools' results, beside those tools' own tests.

    python -m evaluation.accuracy.other_tools.score FOLDER [--compare-py /usr/share/benchmark]

It first records whatever FOLDER lacks, which takes about five minutes: ten unchanged runs and ten
with a tenth more work for each tool, in alternating order. Google Benchmark's compare.py is in the
`tools` folder of its source, and in Debian's libbenchmark-tools.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import timeit
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import pyperf
from pyperf._compare import CompareData, CompareResult

import robustcmp
from evaluation.accuracy.other_tools import workloads
from robustcmp.readers.drivers import driver_of
from robustcmp.readers.registry import read_result

HERE = Path(__file__).resolve().parent
RUNS = 10
CALLS = {"base": "10", "slow": "11"}
TOOLS = "pyperf", "google-benchmark", "pytest-benchmark"
DRAWS = 100  # of five unchanged runs against five slower ones
PYPERF_VALUE_SECONDS = 0.1


def commands():
    # pyperf's own calibration aims at the same time, but overshoots it by up to a factor of two.
    seconds = timeit.timeit(workloads.interpret, number=1000) / 1000
    loops = round(PYPERF_VALUE_SECONDS / seconds)
    return {
        "pyperf": ["with_pyperf.py", "--inherit-environ=CALLS", f"--loops={loops}"],
        "google-benchmark": ["with_google_benchmark.py"],
        "pytest-benchmark": [
            "-m",
            "pytest",
            "-c",
            os.devnull,
            "-pno:cacheprovider",
            "with_pytest.py",
        ],
    }


def record(folder):
    loads = []
    for number, (tool, words) in itertools.product(range(RUNS), commands().items()):
        for variant in sorted(CALLS, reverse=number % 2 == 1):
            path = folder / tool / f"{variant}-{number:02}.json"
            if path.exists():
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".part")
            draft.unlink(missing_ok=True)
            command = driver_of(words, HERE).with_result([sys.executable, *words], draft)
            environment = os.environ | {"CALLS": CALLS[variant]}
            subprocess.run(command, cwd=HERE, env=environment, check=True, capture_output=True)
            draft.rename(path)
            loads.append(os.getloadavg()[0])
    if loads:
        print(
            f"Recorded at a load of {min(loads):.1f} to {max(loads):.1f} on {os.cpu_count()} cores"
        )


def pairings(folder, size):
    """Each with its truth. Two slower sides are as unchanged as two that are not."""
    base, slow = (sorted(folder.glob(f"{variant}-*.json")) for variant in CALLS)
    if size == 1:
        for runs in base, slow:
            yield from (([a], [b], "unchanged") for a, b in itertools.combinations(runs, 2))
        yield from (([a], [b], "slower") for a, b in itertools.product(base, slow))
        return
    # False alarms are too rare to estimate from a few draws, so every split into halves counts.
    for first, *others in base, slow:
        for cmp in itertools.combinations(others, size):
            yield [first, *(run for run in others if run not in cmp)], list(cmp), "unchanged"
    draw = random.Random(0).sample
    for _ in range(DRAWS):
        yield draw(base, size), draw(slow, size), "slower"


@cache
def samples(path):
    return [state.times.values.tolist() for state in read_result(path).states]


def pooled(runs):
    """Each benchmark's samples from all runs, which is how the two other tools take several."""
    return [list(itertools.chain(*parts)) for parts in zip(*map(samples, runs), strict=True)]


def ours(ref, cmp):
    return [row.status for row in robustcmp.compare(ref, cmp).rows]


def compare_to(ref, cmp):
    for sides in zip(pooled(ref), pooled(cmp), strict=True):
        runs = (pyperf.Run(side, metadata={"name": "a"}, collect_metadata=False) for side in sides)
        result = CompareResult(*(CompareData("", pyperf.Benchmark([run])) for run in runs))
        yield ("SLOW" if result.norm_mean > 1 else "FAST") if result.significant else "AMBG"


def compare_py(ref, cmp):
    """Its U test at its default of 5%; where it has one value a side, the colour of the change."""
    from gbench.report import calc_utest, calculate_change

    for sides in zip(pooled(ref), pooled(cmp), strict=True):
        change = calculate_change(*(sum(side) / len(side) for side in sides))
        p_value = calc_utest(sides, sides)[2]
        is_marked = not -0.07 < change <= 0.05 if p_value is None else p_value < 0.05
        yield ("SLOW" if change > 0 else "FAST") if is_marked else "AMBG"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compare-py", type=Path, default=Path("/usr/share/benchmark"))
    args = parser.parse_args()
    if not (args.compare_py / "gbench").is_dir():
        parser.error(f"{args.compare_py} does not hold Google Benchmark's compare.py")
    sys.path.append(str(args.compare_py))
    record(args.folder.resolve())
    peers = {"pyperf": [compare_to], "google-benchmark": [compare_py]}
    print("| Recorded by | Runs a side | Judged by | False alarms | Unchanged, SAME | Caught |")
    print("|---|---|---|---|---|---|")
    for tool, size in itertools.product(TOOLS, (1, RUNS // 2)):
        for judge in ours, *peers.get(tool, [compare_to, compare_py]):
            counts = defaultdict(Counter)
            for ref, cmp, truth in pairings(args.folder / tool, size):
                counts[truth].update(judge(ref, cmp))
            unchanged, slower = counts["unchanged"], counts["slower"]
            shares = (
                (unchanged["FAST"] + unchanged["SLOW"]) / unchanged.total(),
                unchanged["SAME"] / unchanged.total(),
                slower["SLOW"] / slower.total(),
            )
            cells = tool, str(size), judge.__name__, *(f"{share:.1%}" for share in shares)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
