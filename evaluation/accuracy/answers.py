"""Score a report's first words and the gate `regression`, on pairings whose truth is known.

    python -m evaluation.accuracy.answers

Exits 1 if a target is missed.
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import mean

import robustcmp
from evaluation.accuracy import score
from evaluation.common import unpacked
from robustcmp import Report, Row
from robustcmp.findings.typical import typical_change

CHANGE_WORDS = ("Slower", "Faster", "Slower and faster")
PROGRAMS = ("copy", "reduce_sum", "scan", "radix_sort")
SUITE_ROWS = 2000
SUITES_A_MACHINE = 20

Pairings = dict[str, list[tuple[score.Case, Report]]]


def judged(root: Path) -> Pairings:
    pairings: Pairings = defaultdict(list)
    for case in score.whole_file_cases(root):
        kinds = {kind.removesuffix(", 5 runs") for kind, _ in case.truth.values()}
        is_mix = case.cmp[0].parent.name.startswith("mix") and "changed" in kinds
        if is_mix or kinds == {"unchanged"}:
            report = robustcmp.compare(case.ref, case.cmp)
            pairings["mix" if is_mix else "unchanged"].append((case, report))
    return pairings


def rate(title: str, results: Iterable[object], relation: str = "", limit: float = 0) -> bool:
    """Prints the share of true results, and returns whether it meets its target, if it has one."""
    flags = list(map(bool, results))
    share = 100 * mean(flags)
    met = {"<=": share <= limit, ">=": share >= limit, "": True}[relation]
    goal = f"target {relation} {limit}% {'' if met else 'MISSED'}" if relation else ""
    print(f"{title:68} {share:5.1f}%  {sum(flags):3} of {len(flags):3}  {goal}")
    return met


def first_words(kind: str, reports: list[Report], relation: str, limit: float) -> Iterator[bool]:
    says = (report.answer in CHANGE_WORDS for report in reports)
    yield rate(f"{kind}: the first words are Slower or Faster", says, relation, limit)
    yield rate(f"{kind}: the gate trips", (r.confirmed_slow for r in reports), relation, limit)
    answers = Counter(report.answer for report in reports).most_common()
    print("   ", ", ".join(f"{words}: {size}" for words, size in answers))


def typical(reports: list[Report]) -> None:
    changes = [change for report in reports if (change := typical_change(report.rows))]
    rate(
        "unchanged: the typical change's interval holds 0", (c.low <= 0 <= c.high for c in changes)
    )
    weighted = mean(abs(change.change) for change in changes)
    unweighted = mean(abs(report.geometric_mean_change or 0) for report in reports)
    print(f"    It is {weighted:.2%} from 0 on average, and the geometric mean {unweighted:.2%}")


def as_programs(rows: Iterable[Row], number: int) -> list[Row]:
    """Each benchmark as a program of its own with one benchmark, `base`, as CCCL's are."""
    return [replace(row, file=f"{row.benchmark}.{number}.json", benchmark="base") for row in rows]


def suite(reports: list[Report], rng: random.Random) -> list[Row]:
    """Many unchanged programs. They reuse runs, so a large suite has more rare errors than this."""
    rows: list[Row] = []
    while len(rows) < SUITE_ROWS:
        rows += as_programs(rng.choice(reports).rows, len(rows) + 1)
    return rows[:SUITE_ROWS]


def planted_factor(benchmark: str, state: str) -> float:
    if benchmark == "reduce_sum" and "=F64" in state:
        return 1.25
    return 1.08 if benchmark == "copy" and state.endswith(("22", "24", "26")) else 1


def pull_requests(root: Path, unchanged: list[Report]) -> Iterator[bool]:
    """Seven rows of two programs are slower, beside SUITE_ROWS that are not."""
    rng, confirmed, exact = random.Random(0), [], []
    for runs in (sorted(each.glob("base-*/run.json")) for each in sorted(root.glob("*/suite_a"))):
        for ref, cmp in pairwise(runs):
            factors = {key: planted_factor(*key) for key in score.samples(cmp)}
            slower = score.scaled_copy(cmp, cmp.parent / "planted", factors)
            rows = as_programs(robustcmp.compare(ref, slower, benchmarks=PROGRAMS).rows, 0)
            report = Report(rows=(*rows, *suite(unchanged, rng)))
            found = [f for f in report.findings if f.benchmarks[0][0].endswith(".0.json")]
            confirmed.append(sum(len(finding.rows) for finding in found) == 7)
            exact.append([finding.total for finding in found] == [4, 3])
    title = f"7 slower rows among {SUITE_ROWS:,}"
    yield rate(f"{title}: all are confirmed", confirmed, ">=", 90)
    yield rate(f"{title}: they are two findings", exact, ">=", 90)


def main() -> int:
    met, unchanged, mixed = [], [], []
    by_machine: dict[str, list[Report]] = defaultdict(list)
    for archive in score.TARGETS:
        with unpacked(archive) as root:
            pairings = judged(root)
            unchanged += [report for _, report in pairings["unchanged"]]
            mixed += [report for _, report in pairings["mix"]]
            for case, report in pairings["unchanged"]:
                if len(case.ref) == 1:
                    by_machine[score.machine(case.ref[0])].append(report)
            if any(root.glob("*/suite_a")):
                met += pull_requests(root, unchanged)
    met += [*first_words("unchanged", unchanged, "<=", 3), *first_words("mix", mixed, ">=", 90)]
    typical(unchanged)
    rng = random.Random(0)
    suites = [
        Report(rows=tuple(suite(reports, rng)))
        for reports in by_machine.values()
        for _ in range(SUITES_A_MACHINE)
    ]
    met += first_words(f"{SUITE_ROWS:,} unchanged rows", suites, "<=", 3)
    with unpacked("recordings-h200.tar.xz") as root:
        reports = [report for _, report in judged(root)["unchanged"]]
    met += first_words("bundled benchmarks, unchanged", reports, "", 0)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
