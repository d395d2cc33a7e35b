"""How well `robustcmp run` settles the bundled benchmarks, and how long it measures.

python evaluation/settle.py FOLDER --build build    # on a GPU: measure, then score
python evaluation/settle.py FOLDER                  # anywhere: score those runs again
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import robustcmp

ARGUMENTS = "-d 0 --no-batch --stopping-criterion entropy --timeout 0.3"
KERNELS = ("reduce", "view")
OTHERS = {"copy_bandwidth": "transfers", "api_latency": "host calls"}
CASES = {"unchanged": ("1", (*KERNELS, *OTHERS)), "slower": ("1.03", KERNELS)}
LONG_KERNEL = 50e-6


def measure(folder, build, case, budget):
    scale, programs = CASES[case]
    for program in programs:
        ref, cmp = (["env", f"ROBUSTCMP_WORK_SCALE={s}", build / program] for s in ("1", scale))
        out = folder / case / program
        robustcmp.run(ref, cmp, arguments=ARGUMENTS, out=out, budget=budget, resume=True)


def tally(title, rows, aim):
    counts = Counter(str(row.status) for row in rows if row.status != "????")
    if counts:
        share = counts[aim] / counts.total()
        print(f"  {title}: {share:.1%} {aim} of {counts.total()} rows {dict(counts)}")


def seconds(run):
    """Those spent, those of as many whole rounds as were run, and the number of rounds."""
    rounds = json.loads((run / "manifest.json").read_text())["rounds"]
    spent = [sum(one["seconds"].values()) for one in rounds]
    return sum(spent), spent[0] * len(spent), len(spent)


def score(folder, case):
    runs = [run for program in CASES[case][1] if (run := folder / case / program).exists()]
    if not runs:
        return 0, 0
    rows = {run.name: robustcmp.compare(run).rows for run in runs}
    kernels = [row for program in KERNELS for row in rows.get(program, ())]
    print(case)
    if case == "unchanged":
        tally("kernels (target: 95% SAME, no FAST or SLOW)", kernels, "SAME")
        for program, kind in OTHERS.items():
            tally(kind, rows.get(program, ()), "SAME")
    else:
        long = [row for row in kernels if (row.ref_time or 0) >= LONG_KERNEL]
        tally("kernels of 50 us or more (target: 95% SLOW)", long, "SLOW")
    times = [seconds(run) for run in runs]
    for run, (spent, whole, rounds) in zip(runs, times, strict=True):
        print(f"  {run.name}: {rounds} rounds, {spent:.0f} s of {whole:.0f} s, {spent / whole:.0%}")
    return sum(time[0] for time in times), sum(time[1] for time in times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, help="the folder of the built programs")
    parser.add_argument("--budget", type=float, help="seconds for each program and case")
    args = parser.parse_args()
    if args.build:
        for case in CASES:
            measure(args.folder, args.build.absolute(), case, args.budget)
    spent, whole = map(sum, zip(*(score(args.folder, case) for case in CASES), strict=True))
    if not whole:
        parser.error(f"{args.folder} holds no runs; --build makes them")
    print(f"measuring time (target: at most 50%): {spent / whole:.0%} of running everything")


if __name__ == "__main__":
    main()
