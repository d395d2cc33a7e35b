"""Score two things that a report claims: that more runs would settle a row, and its typical change.

    python -m evaluation.accuracy.claims

Exits 1 if a target is missed.
"""

import itertools
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median

import robustcmp
from evaluation.accuracy import score
from evaluation.common import ARCHIVES, judge_row, reduced, target, unpacked
from robustcmp.judge.evidence import Prior
from robustcmp.judge.runs import Basis

TRIALS = 4  # of advice, for each variant of each suite
PAIRS = 15  # of unchanged passes, for each suite
_ADVICE = re.compile(r"about (\d+) more run")


def passes(suite: Path) -> dict[str, list[Path]]:
    variants: dict[str, list[Path]] = defaultdict(list)
    for folder in sorted(filter(Path.is_dir, suite.glob("*-*"))):
        variants[folder.name.rsplit("-", 1)[0]].append(folder)
    return variants


def followed(ref: Sequence[Path], cmp: Sequence[Path], basis: Basis) -> Iterator[bool]:
    """For each row whose advice there are enough runs to follow, whether that settles it."""

    def verdict(runs: int, key: score.Key):
        return judge_row(score.Case(ref[:runs], cmp[:runs], {}), key, Prior(), basis)

    for key in reduced(ref[0], basis):
        first = verdict(1, key)
        advice = first and _ADVICE.search(first.remedy or "")
        if advice and (runs := 1 + int(advice[1])) <= min(len(ref), len(cmp)):
            yield verdict(runs, key).status != "AMBG"


def advice(suites: Sequence[Path]) -> Iterator[bool]:
    rng, settled = random.Random(0), defaultdict(list)
    for suite in suites:
        variants = passes(suite)
        base = variants["base"]
        for name, trial in itertools.product(variants.keys() - {"tail", "hot"}, range(TRIALS)):
            rng.seed(f"{suite.parts[-2:]} {name} {trial}")
            ref, cmp = rng.sample(base, len(base)), rng.sample(variants[name], len(variants[name]))
            if name == "base":
                ref, cmp = ref[::2], ref[1::2]
            kind = (
                "changed code" if name.startswith(("mix", "slow", "earlier")) else "unchanged code"
            )
            for file in sorted(path.name for path in base[0].glob("*.json")):
                sides = [run / file for run in ref], [run / file for run in cmp]
                settled[kind] += followed(*sides, Basis.SAMPLES)
                settled["bare means"] += followed(*sides, Basis.BARE_MEAN)
    for kind, trials in sorted(settled.items()):
        yield target(f"advice on {kind} comes true, of {len(trials)}", 100 * mean(trials), ">=", 50)


def typical(suites: Sequence[Path]) -> Iterator[bool]:
    changes = defaultdict(list)
    for suite in suites:
        pairs = list(itertools.combinations(passes(suite)["base"], 2))
        for pair in random.Random(0).sample(pairs, min(PAIRS, len(pairs))):
            changes[suite.name].append(robustcmp.compare(*pair).typical_change)
    for name, own in changes.items():
        held = sum(one.low <= 0 <= one.high for one in own)
        width, worst = (
            median((one.high - one.low) / 2 for one in own),
            max(abs(one.change) for one in own),
        )
        print(
            f"{name:16} holds 0 in {held} of {len(own)}; ±{width:.2%}; moves by up to {worst:.2%}"
        )
    holds = [one.low <= 0 <= one.high for own in changes.values() for one in own]
    yield target(f"the typical change holds 0, of {len(holds)}", 100 * mean(holds), ">=", 95)


def main() -> int:
    with ExitStack() as stack:
        roots = [stack.enter_context(unpacked(name)) for name in (*ARCHIVES, "suites.tar.xz")]
        suites = [one for root in roots for one in sorted(root.glob("*/*/")) if passes(one)["base"]]
        return int(not all([*advice(suites), *typical(suites)]))


if __name__ == "__main__":
    sys.exit(main())
