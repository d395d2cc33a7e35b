"""Does every real change between two commits of CCCL get a line that names a difference?

    python -m evaluation.accuracy.explanations [--lines]

The archive lists what each state launched in both builds. Those lists become the sidecars of one
pass a side, and the lines are those that `robustcmp.compare` then gives. They hold no blocks an SM,
local memory or build. Exits 1 if a target is missed.
"""

import csv
import sys
from collections import Counter, defaultdict
from pathlib import Path

import robustcmp
from evaluation.accuracy import score, suites
from evaluation.common import unpacked
from robustcmp.kernels.events import summed
from robustcmp.kernels.matching import short_name
from robustcmp.kernels.sidecar import sidecar_of
from robustcmp.kernels.stored import traces_json
from robustcmp.model.traces import Kernel, StateTrace
from robustcmp.readers.registry import read_result

TARGETS = [
    ("real change", "named", ">=", 100),
    ("other registers", "said", ">=", 100),
    ("same launches", "named", "<=", 0),
    ("other launches", "named", ">=", 100),
    ("slow kernel named", "has changed", ">=", 100),
]
FACTS = ("grid", "block", "registers", "shared_bytes", "code")


def read_launches(path: Path) -> dict[suites.Key, list[dict[str, str]]]:
    launches = defaultdict(list)
    with path.open(newline="") as file:
        for line in csv.DictReader(file, delimiter="\t"):
            state = score.state_key(line["benchmark"], line["state"])
            launches[f"{line['program']}.json", *state].append(line)
    return launches


def kernel(line: dict[str, str]) -> Kernel:
    return Kernel(
        name=short_name(line["kernel"]),
        signature=line["kernel"],
        count=1,
        duration=int(line["nanoseconds"]) / 1e9,
        grid=tuple(map(int, line["grid"].split(","))),
        block=tuple(map(int, line["block"].split(","))),
        registers=int(line["registers"]),
        shared_bytes=int(line["shared_bytes"]),
        code_digest=line["code"],
        code_bytes=int(line["code_bytes"]),
    )


def write_sidecars(folder: Path, launches: dict[suites.Key, list[dict[str, str]]]) -> None:
    for path in folder.glob("*.json"):
        result = read_result(path)
        keys = ((path.name, *score.state_key(one.benchmark, one.name)) for one in result.states)
        traces = {
            index: StateTrace(kernels=summed(map(kernel, launches[key])))
            for index, key in enumerate(keys)
            if key in launches
        }
        sidecar_of(path).write_text(traces_json(result, traces, ()))


def listed(lines: list[dict[str, str]], *facts: str) -> list[list[str]]:
    return [[line[fact] for fact in facts] for line in lines]


def score_suite(suite: Path, counts: suites.Counts, prints_lines: bool) -> None:
    old, new = (read_launches(suite / f"launches-{build}.tsv") for build in ("earlier", "base"))
    earlier, base = sorted(suite.glob("earlier-*")), sorted(suite.glob("base-*"))
    before, after = suites.medians(earlier), suites.medians(base)
    write_sidecars(earlier[0], old)
    write_sidecars(base[0], new)
    for row in robustcmp.compare(earlier[0], base[0]).rows:
        key = suites.key(row)
        if key not in before or key not in after:
            continue
        text = row.explanation.text if row.explanation else ""
        named = bool(text) and row.explanation.kind != "none"
        is_same = listed(old[key], *FACTS) == listed(new[key], *FACTS)
        counts["same launches" if is_same else "other launches"].update(rows=1, named=named)
        if " took " in text:
            moved = bool(abs(after[key].mean() / before[key].mean() - 1) > 0.01)
            counts["slow kernel named"].update({"rows": 1, "has changed": moved})
        if change := score.clear_change(before[key], after[key], 0.025):
            counts["real change"].update(rows=1, named=named)
            if listed(old[key], "registers") != listed(new[key], "registers"):
                counts["other registers"].update(rows=1, said="registers" in text)
            if prints_lines:
                print(f"{key[0]} {key[2]}: {change:+.1%}\n  {text}")


def main(prints_lines: bool) -> int:
    counts: suites.Counts = defaultdict(Counter)
    with unpacked("suites.tar.xz") as folder:
        for listing in sorted(folder.glob("*/*/launches-base.tsv")):
            score_suite(listing.parent, counts, prints_lines)
    return int(score.report(counts, TARGETS) > 0)


if __name__ == "__main__":
    sys.exit(main("--lines" in sys.argv))
