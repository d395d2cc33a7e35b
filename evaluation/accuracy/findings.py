"""Score whether findings tell the simplest true story, on changes planted in CCCL's suites.

    python -m evaluation.accuracy.findings

Exits 1 if a target is missed.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations
from pathlib import Path

import robustcmp
from evaluation.accuracy.answers import rate
from evaluation.accuracy.suites import Key, medians, slowed
from evaluation.common import unpacked
from robustcmp import Finding

OFFSET = 2e-6
SUITE_TRIALS = 3
TARGET = 80


def trials(suite: Path, scratch: Path) -> Iterator[tuple[str, bool, list[Finding]]]:
    """Each trial's title, whether its findings are right, and those findings."""
    rng, runs = random.Random(suite.name), sorted(suite.glob("base-*"))
    times = {key: float(values.mean()) for key, values in medians(runs).items()}
    pairs = list(permutations(runs, 2))

    def slower(factors: Mapping[Key, float]) -> list[Finding]:
        ref, cmp = rng.choice(pairs)
        report = robustcmp.compare(ref, slowed(cmp, factors, scratch))
        return [finding for finding in report.findings if finding.kind == "slower"]

    for _ in range(SUITE_TRIALS):
        found = slower(dict.fromkeys(times, 1.05))
        yield (
            "the whole suite +5% is one finding",
            [f.is_whole_suite for f in found] == [True],
            found,
        )
    for name in sorted({key[0] for key in times}):
        own = [key for key in times if key[0] == name]
        found = slower(dict.fromkeys(own, 1.08))
        is_right = [{file for file, _ in one.benchmarks} for one in found] == [{name}]
        yield "one program +8% is one finding on that program", is_right, found
        found = slower({key: rng.choice([1.03, 1.17]) for key in own})
        is_apart = all(f.max_change < 0.14 or f.min_change > 0.05 for f in found)
        yield "+3% and +17% are never one finding", is_apart, found
        found = slower({key: 1 + OFFSET / times[key] for key in own})
        # Only rows that moved by unlike shares can show that their cost is constant.
        changes = [row.change for finding in found for row in finding.rows]
        if len(changes) >= 3 and max(changes) > 3 * min(changes):
            is_right = len(found) == 1 and " us more" in found[0].text
            yield "2 us more in one program is one finding, told as a time", is_right, found


def main() -> int:
    results: dict[str, list[bool]] = defaultdict(list)
    with unpacked("suites.tar.xz") as root:
        for suite in (*root.glob("*/cub"), *root.glob("*/thrust")):
            for title, is_right, _ in trials(suite, root / "planted"):
                results[title].append(is_right)
    met = [rate(title, own, ">=", TARGET) for title, own in results.items()]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
