"""How well `robustcmp run` settles real programs, and how long it measures.

    python -m evaluation.gpu.settle FOLDER --build build    # on a GPU: measure, then score
    python -m evaluation.gpu.settle FOLDER                  # anywhere: score those runs again

The programs are the bundled benchmarks. If the build folder also holds `suite_c`, the program that
made operations.tar.xz, its whole operations and its kernels are scored too.
"""

import argparse
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import robustcmp
from robustcmp.run.manifest import Manifest

ARGUMENTS = "-d 0 --no-batch --stopping-criterion entropy --timeout 0.3"
MOST_ROUNDS = 20
LONG_KERNEL = 50e-6
OPERATIONS = ("group_by", "filter", "search")
OTHER_KERNELS = ("hash_insert", "segmented_sum", "transpose")


class Case(NamedTuple):
    programs: tuple[str, ...]
    variables: tuple[str, ...]  # with which the compare side runs
    aim: str
    options: dict


SAME_WORK = ("ROBUSTCMP_WORK_SCALE=1", "VARIANT=base")
CASES = {
    "unchanged": Case(
        ("api_latency", "copy_bandwidth", "reduce", "view", "suite_c"), SAME_WORK, "SAME", {}
    ),
    "kernels-3": Case(
        ("reduce", "view", "suite_c"), ("ROBUSTCMP_WORK_SCALE=1.03", "VARIANT=slow3"), "SLOW", {}
    ),
    "calls-5": Case(("api_latency",), ("ROBUSTCMP_WORK_SCALE=1.05",), "SLOW", {"margin_time": 0}),
}


def measure(folder, build, case, budget):
    robustcmp.run(
        ["env", *SAME_WORK],
        ["env", *case.variables],
        programs=case.programs,
        ref_dir=build,
        cmp_dir=build,
        arguments=ARGUMENTS,
        out=folder,
        budget=budget,
        resume=True,
        **case.options,
    )


def kind_of(row):
    if row.file == "api_latency.json":
        return "driver calls"
    if row.benchmark in OPERATIONS:
        return "whole operations"
    if row.file in ("reduce.json", "view.json") or row.benchmark in OTHER_KERNELS:
        return "kernels from 50 us up" if row.ref_time >= LONG_KERNEL else "shorter kernels"
    return "other host code" if row.cmp_device is None else "copies"


def score(folder, case):
    kinds = {}
    for row in robustcmp.compare(folder).rows:
        if row.status != "????":
            kinds.setdefault(kind_of(row), []).append(row)
    for kind, rows in sorted(kinds.items()):
        counts = Counter(str(row.status) for row in rows)
        rounds = sum(row.cmp.runs for row in rows) / len(rows)
        print(
            f"  {kind}: {counts[case.aim]} of {len(rows)} {case.aim}, {dict(counts)}, "
            f"resting on {rounds:.1f} rounds a row"
        )
    spent = whole = 0
    for program in Manifest.read(folder).programs:
        seconds = [run.total_seconds for run in program.runs]
        spent, whole = spent + sum(seconds), whole + MOST_ROUNDS * seconds[0]
        print(f"  {program.name}: {program.runs[-1].round} rounds, {sum(seconds):.0f} s")
    print(f"  {spent:.0f} s, or {spent / whole:.0%} of {MOST_ROUNDS} whole rounds")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, help="the folder of the built programs")
    parser.add_argument("--budget", type=float, help="seconds for each case")
    parser.add_argument("--case", action="append", choices=CASES, help="by default, all")
    args = parser.parse_args()
    for name in args.case or CASES:
        if args.build:
            measure(args.folder / name, args.build, CASES[name], args.budget)
        print(name)
        score(args.folder / name, CASES[name])


if __name__ == "__main__":
    main()
