"""Score robustcmp's default verdicts on GPU recordings whose truth is known.

    python -m evaluation.accuracy.score [ARCHIVE...]    (../README.md explains the classes)

Prints one line per target and exits 1 if any is missed.
"""

import csv
import inspect
import itertools
import json
import random
import re
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Key = tuple[str, str]  # benchmark name, state name without its Device=N item
Verdict = tuple[str, float | None, float | None]  # status, bounds of cmp/ref - 1
Target = tuple[str, str, str, float]  # class, outcome, comparison, percent of the class's rows
Judge = Callable[[list[Path], list[Path]], dict[Key, Verdict]]

WIDEST = 0.5  # an interval wider than this says nothing, so it covers nothing

RECORDINGS = [
    ("unchanged", "alarm", "<=", 0.5),
    ("unchanged", "same", ">=", 60),
    ("changed", "caught", ">=", 80),
    ("changed", "same", "<=", 1),
    ("changed", "reversed", "<=", 0.2),
    ("changed", "covered", ">=", 93),
    ("slow tail", "same", "<=", 3),
    ("slow tail", "reversed", "<=", 1),
    ("second tenant", "alarm", "<=", 2),
    ("other machine", "alarm", "<=", 2),
    ("unchanged, alone", "alarm", "<=", 1),
    ("unchanged, alone", "same", ">=", 55),
    ("changed, alone", "caught", ">=", 70),
    ("changed, alone", "same", "<=", 1.5),
    ("unchanged, 5 runs", "alarm", "<=", 1),
    ("unchanged, 5 runs", "same", ">=", 75),
    ("changed, 5 runs", "caught", ">=", 95),
    ("changed, 5 runs", "same", "<=", 0.5),
]
OPERATIONS = [
    ("unchanged", "alarm", "<=", 0.5),
    ("unchanged", "same", ">=", 63),
    ("changed", "caught", ">=", 82),
    ("changed", "same", "<=", 1),
    ("changed", "covered", ">=", 93),
    ("a quarter slower", "caught", ">=", 90),
    ("other machine", "alarm", "<=", 3),
    ("unchanged, alone", "alarm", "<=", 1),
    ("unchanged, alone", "same", ">=", 60),
    ("changed, alone", "caught", ">=", 80),
    ("unchanged, 5 runs", "alarm", "<=", 1),
    ("unchanged, 5 runs", "same", ">=", 80),
    ("changed, 5 runs", "caught", ">=", 95),
]
TARGETS = {"recordings.tar.xz": RECORDINGS, "operations.tar.xz": OPERATIONS}


@dataclass(frozen=True)
class Case:
    ref: list[Path]
    cmp: list[Path]
    truth: dict[Key, tuple[str, float]]  # class and true change of the rows that count


def state_key(benchmark: str, state: str) -> Key:
    return benchmark, " ".join(w for w in state.split(" ") if not w.startswith("Device="))


def machine(run: Path) -> str:
    return next(part for part in reversed(run.parts) if re.fullmatch(r"h\d+-\d+", part))


def samples(run: Path) -> dict[Key, np.ndarray]:
    return {
        state_key(bench["name"], state["name"]): np.fromfile(
            run.parent / summary["data"][0]["value"], "<f4"
        ).astype(float)
        for bench in json.loads(run.read_text())["benchmarks"]
        for state in bench["states"]
        for summary in state["summaries"] or []
        if summary["tag"].startswith("nv/json/bin:") and int(summary["data"][1]["value"])
    }


def per_run(runs: list[Path], statistic: Callable) -> dict[Key, np.ndarray]:
    loaded = [samples(run) for run in runs]
    shared = [
        key for key in loaded[0] if all(key in run for run in loaded)
    ]  # throttling can empty one
    return {key: np.array([statistic(run[key]) for run in loaded]) for key in shared}


def clear_change(ref: np.ndarray, cmp: np.ndarray, least: float) -> float | None:
    """The change over all runs, if it is at least `least`, 0.5 us and 4 standard errors."""
    gap = cmp.mean() - ref.mean()
    error = np.sqrt(ref.var(ddof=1) / ref.size + cmp.var(ddof=1) / cmp.size)
    return gap / ref.mean() if abs(gap) >= max(least * ref.mean(), 0.5e-6, 4 * error) else None


def untouched(run: Path) -> set[Key]:
    if not (plan := run.with_name("plan.tsv")).exists():
        return set()
    rows = csv.reader(plan.read_text().splitlines(), delimiter="\t")
    return {state_key(bench, state) for _, bench, state, scale in rows if scale == "1"}


def alone(run: Path, benchmark: str) -> Path:
    """The run as it would be had `benchmark` been a program of its own."""
    path = run.parent / benchmark / run.name
    if not path.exists():
        result = json.loads(run.read_text())
        result["benchmarks"] = [b for b in result["benchmarks"] if b["name"] == benchmark]
        for state in result["benchmarks"][0]["states"]:
            for summary in state["summaries"] or []:
                if summary["tag"].startswith("nv/json/"):
                    sidecar = summary["data"][0]["value"]
                    (path.parent / sidecar).parent.mkdir(parents=True, exist_ok=True)
                    (path.parent / sidecar).hardlink_to(run.parent / sidecar)
        path.write_text(json.dumps(result))
    return path


def scaled_copy(run: Path, folder: Path, factors: Mapping[Key, float]) -> Path:
    """The run as it would be had each state taken `factors` times as long."""
    result = json.loads(run.read_text())
    for bench in result["benchmarks"]:
        for state in bench["states"]:
            factor = factors.get(state_key(bench["name"], state["name"]), 1.0)
            values = {s["tag"]: s["data"][0] for s in state["summaries"] or [] if s.get("data")}
            before = {tag: entry["value"] for tag, entry in values.items()}
            for tag, entry in values.items():
                if tag.startswith("nv/json/"):
                    source, copy = run.parent / entry["value"], folder / entry["value"]
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    if factor == 1 or "freqs" in tag:
                        copy.hardlink_to(source)
                    else:
                        (np.fromfile(source, "<f4") * np.float32(factor)).tofile(copy)
                elif (
                    "/time/" in tag and not tag.endswith("relative") and entry["value"] is not None
                ):
                    gpu = float(before.get(tag.replace("/cpu/", "/gpu/")) or entry["value"])
                    entry["value"] = repr(float(entry["value"]) + gpu * (float(factor) - 1))
    (folder / run.name).write_text(json.dumps(result))
    return folder / run.name


def cases(root: Path) -> Iterator[Case]:
    """Every whole-file case, and every third plain one again with one benchmark a file."""
    for index, case in enumerate(whole_file_cases(root)):
        yield case
        plain = defaultdict(dict)
        for key, (kind, change) in case.truth.items():
            if kind in ("unchanged", "changed") and index % 3 == 0:
                plain[key[0]][key] = (f"{kind}, alone", change)
        for name, truth in plain.items():
            yield Case([alone(case.ref[0], name)], [alone(case.cmp[0], name)], truth)


def whole_file_cases(root: Path) -> Iterator[Case]:
    rng = random.Random(0)

    def draw(
        ref: list[Path], cmp: list[Path], count: int, truth: dict, runs: int = 1
    ) -> Iterator[Case]:
        for _ in range(count):
            left = rng.sample(ref, runs)
            yield Case(left, rng.sample([run for run in cmp if run not in left], runs), truth)

    bases = {}
    for suite in sorted(path for path in root.glob("*/*") if path.is_dir()):
        variants = defaultdict(list)
        for run in sorted(suite.glob("*/run.json")):
            variants[run.parent.name.rsplit("-", 1)[0]].append(run)
        base = bases[suite] = variants.pop("base")
        medians = per_run(base, np.median)
        yield from draw(base, base, 24, dict.fromkeys(medians, ("unchanged", 0.0)))
        if len(base) >= 10:
            yield from draw(base, base, 4, dict.fromkeys(medians, ("unchanged, 5 runs", 0.0)), 5)
        for name, runs in variants.items():
            if name in ("hot", "stdrel", "shared", "rebuilt"):
                kind = "second tenant" if name == "shared" else "unchanged"
                yield from draw(base, runs, 4, dict.fromkeys(medians, (kind, 0.0)))
                continue
            tail = name == "tail"
            before = per_run(base, np.mean) if tail else medians
            after = per_run(runs, np.mean if tail else np.median)
            changes = {
                key: clear_change(before[key], after[key], 0.025) for key in before if key in after
            }
            kind = "slow tail" if tail else "changed"
            truth = {key: (kind, change) for key, change in changes.items() if change}
            if not tail:
                truth |= dict.fromkeys(untouched(runs[0]) & changes.keys(), ("unchanged", 0.0))
            yield from draw(base, runs, 8, truth)
            if not tail and min(len(base), len(runs)) >= 5:
                five = {key: (f"{kind}, 5 runs", change) for key, (kind, change) in truth.items()}
                yield from draw(base, runs, 2, five, 5)
    for suite, base in bases.items():
        for index, (ref, cmp) in enumerate(itertools.pairwise(base[:5])):
            keys = samples(ref).keys() & samples(cmp).keys()
            slower = scaled_copy(cmp, suite / "quarter" / str(index), dict.fromkeys(keys, 1.25))
            yield Case([ref], [slower], dict.fromkeys(keys, ("a quarter slower", 0.25)))
    for a, b in itertools.combinations(bases, 2):  # same suite, same GPU model, another card
        if a.name == b.name and a.parent.name[:4] == b.parent.name[:4]:
            yield from draw(
                bases[a], bases[b], 16, dict.fromkeys(samples(bases[a][0]), ("other machine", 0.0))
            )


def tally(all_cases: list[Case], judge: Judge) -> dict[str, Counter]:
    counts: dict[str, Counter] = defaultdict(Counter)
    for case in all_cases:
        verdicts = judge(case.ref, case.cmp)
        for key, (kind, change) in case.truth.items():
            status, low, high = verdicts[key]
            moved = status in ("FAST", "SLOW")
            right = status == ("SLOW" if change > 0 else "FAST")
            counts[kind].update(
                rows=1,
                same=status == "SAME",
                alarm=moved,
                caught=right,
                reversed=moved and not right,
                covered=None not in (low, high) and bool(low <= change <= high <= low + WIDEST),
            )
    return counts


def report(counts: dict[str, Counter], targets: list[Target]) -> int:
    """Print each target beside its figure; return how many are missed."""
    missed = 0
    for kind, outcome, relation, limit in targets:
        rows = counts[kind]["rows"]
        share = 100 * counts[kind][outcome] / rows if rows else float("nan")  # no rows is a miss
        met = share <= limit if relation == "<=" else share >= limit
        missed += not met
        target = f"{relation} {limit}%"
        print(
            f"{kind:18} {outcome:9} {share:6.2f}% of {rows:5} rows  "
            f"target {target:8} {'' if met else 'MISSED'}"
        )
    print(f"{missed} targets missed")
    return missed


def robustcmp_judge(ref: list[Path], cmp: list[Path]) -> dict[Key, Verdict]:
    import robustcmp

    can_be_told = "different_machines" in inspect.signature(robustcmp.compare).parameters
    told = (
        {"different_machines": True} if can_be_told and machine(ref[0]) != machine(cmp[0]) else {}
    )
    return {
        state_key(row.benchmark, row.state): (row.status, row.change_low, row.change_high)
        for row in robustcmp.compare(ref, cmp, **told).rows
    }


def main(judge: Judge = robustcmp_judge) -> int:
    missed = 0
    for archive in map(
        Path, sys.argv[1:] or [Path(__file__).parents[1] / "data" / name for name in TARGETS]
    ):
        print(archive.name)
        with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
            missed += report(tally(list(cases(Path(folder))), judge), TARGETS[archive.name])
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
