"""Score what the scoreboard does not: the gate, noise profiles, no sidecars and another GPU.

    python beyond.py

Exits 1 if a target is missed.
"""

import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import score
from common import four_figures, narrowed, share, unpacked, verdicts

import robustcmp

KERNELS = {"sum", "max", "blur", "device_to_device"}
HOST_BOUND = {"host_to_device", "device_to_host", "bidirectional", "api_latency"}
PROFILE_RUNS = 10


def target(title: str, figure: float, relation: str, limit: float) -> bool:
    met = figure <= limit if relation == "<=" else figure >= limit
    print(f"{title:52} {figure:6.2f}%  target {relation} {limit}% {'' if met else 'MISSED'}")
    return met


def confirmed_slow(cases: list[score.Case]) -> Iterator[bool]:
    trips: dict[str, list[bool]] = {"unchanged": [], "mix": []}
    for case in cases:
        kinds = {kind.removesuffix(", 5 runs") for kind, _ in case.truth.values()}
        is_mix = case.cmp[0].parent.name.startswith("mix") and "changed" in kinds
        if is_mix or kinds == {"unchanged"}:
            tripped = bool(robustcmp.compare(case.ref, case.cmp).confirmed_slow)
            trips["mix" if is_mix else "unchanged"].append(tripped)
    for kind, relation, limit in ("unchanged", "<=", 3), ("mix", ">=", 90):
        title = f"confirmed-slow trips, of {len(trips[kind])} {kind} pairings"
        yield target(title, 100 * sum(trips[kind]) / len(trips[kind]), relation, limit)


def judge_with_profile(root: Path) -> score.Judge:
    """Judges with a profile from the same card's other `base` runs."""
    profiles: dict[tuple[Path, Path], Path] = {}

    def judge(ref: list[Path], cmp: list[Path]) -> dict[score.Key, score.Verdict]:
        # MACHINE/SUITE/VARIANT-NN, whether or not the file was cut down to one benchmark
        first, second = (root.joinpath(*run[0].relative_to(root).parts[:3]) for run in (ref, cmp))
        if (first, second) not in profiles:
            bases = sorted(first.parent.glob("base-*/run.json"))
            others = [run for run in bases if run.parent not in (first, second)]
            chosen = random.Random(len(profiles)).sample(others, min(PROFILE_RUNS, len(others)))
            profiles[first, second] = root / f"noise-{len(profiles)}.json"
            robustcmp.calibrate(chosen, profiles[first, second])
        return verdicts(ref, cmp, noise=profiles[first, second])

    return judge


def with_profiles(cases: list[score.Case], root: Path) -> Iterator[bool]:
    """Files of one benchmark, held to the targets for whole suites."""
    alone = [case for case in cases if "alone" in next(iter(case.truth.values()))[0]]
    counts = score.tally(alone, judge_with_profile(root))
    for kind, outcome, relation, limit in score.TARGETS:
        if kind in ("unchanged", "changed"):
            rows = counts[f"{kind}, alone"]
            title = f"alone, with a profile: {kind} {outcome}, of {rows['rows']} rows"
            yield target(title, share(rows, outcome), relation, limit)


def without_sidecars(cases: list[score.Case], root: Path) -> None:
    """Removes the sidecars under `root`."""
    for folder in list(root.rglob("*-bin")):
        shutil.rmtree(folder)
    counts = score.tally(narrowed(cases), verdicts)
    print(four_figures("quartiles only", counts["unchanged"], counts["changed"]))


def on_another_gpu() -> None:
    with unpacked("recordings-h200.tar.xz") as root:
        cases = list(score.whole_file_cases(root))
        for title, benchmarks, judge in (
            ("H200 kernels", KERNELS, verdicts),
            ("H200 host-bound", HOST_BOUND, verdicts),
            ("H200 host-bound, profile", HOST_BOUND, judge_with_profile(root)),
        ):
            counts = score.tally(narrowed(cases, benchmarks), judge)
            print(four_figures(title, counts["unchanged"], counts["changed"]))


def main() -> int:
    with unpacked() as root:
        whole_files = list(score.whole_file_cases(root))
        met = [*confirmed_slow(whole_files), *with_profiles(list(score.cases(root)), root)]
        without_sidecars(whole_files, root)
    on_another_gpu()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
