"""Score verdicts on one run that are helped by a store of other runs on the same host.

    python -m evaluation.accuracy.history_noise [noise] [reference]

Each case gets a store of its host's unchanged runs, without the two that it compares. With `noise`,
the store tells of the noise between those two. With `reference`, it also takes the first one's
place. Prints one line per target and exits 1 if any is missed.
"""

import sys
import tempfile
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import robustcmp
from evaluation.accuracy import score
from evaluation.common import unpacked, verdicts

UNCHANGED = ("base", "rebuilt")
CAUGHT_IN_OPERATIONS = 85
USES = ("noise", "reference")


def recorded_run(run: Path) -> Path:
    """The run that a case's file was made from, by cutting out a benchmark or by scaling."""
    if run.parts[-3] == "quarter":
        return sorted(run.parents[2].glob("base-*/run.json"))[int(run.parent.name) + 1]
    return run if "-" in run.parent.name else run.parent.parent / run.name


def scored(root: Path, scratch: Path, targets: list[score.Target], use: str) -> int:
    @cache
    def recording(run: Path) -> Path:
        # Each run is a night, in the order of the runs' names.
        night = date(2026, 1, 1) + timedelta(sorted(run.parents[1].iterdir()).index(run.parent))
        done = robustcmp.record(run.parent, scratch / "all", label=str(run), date=night)
        return Path(done.location)

    @cache
    def store_without(*compared: Path) -> str:
        store = tempfile.mkdtemp(dir=scratch)
        for run in sorted(compared[0].parents[1].glob("*/run.json")):
            if run.parent.name.startswith(UNCHANGED) and run not in compared:
                Path(store, recording(run).name).hardlink_to(recording(run))
        return store

    def judge(ref: list[Path], cmp: list[Path]) -> dict[score.Key, score.Verdict]:
        store = store_without(*map(recorded_run, ref + cmp))
        return verdicts(ref, cmp, noise=store) if use == "noise" else verdicts([Path(store)], cmp)

    cases = [
        case
        for case in score.cases(root)
        if len(case.ref) == 1 and score.machine(case.ref[0]) == score.machine(case.cmp[0])
    ]
    kept = [
        target for target in targets if target[0] != "other machine" and "runs" not in target[0]
    ]
    return score.report(score.tally(cases, judge), kept)


def main(uses: list[str]) -> int:
    missed = 0
    for archive, targets in score.TARGETS.items():
        if targets is score.OPERATIONS:
            targets = [*targets, ("changed", "caught", ">=", CAUGHT_IN_OPERATIONS)]
        with unpacked(archive) as root, tempfile.TemporaryDirectory() as scratch:
            for use in uses:
                print(f"{archive}, with the store as {use}")
                missed += scored(root, Path(scratch), targets, use)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(USES)))
