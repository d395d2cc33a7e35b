"""Seeded replay of `robustcmp bisect` over 64 commits, with the noise of recorded runs.

    python -m evaluation.accuracy.bisect_replay [--searches N] [--seed N] [--data FOLDER]

The search and the rule for rounds are the real ones; only git and the processes are left out. A
round takes two different recordings of one unchanged suite on one card. From a random commit on,
the times of one random benchmark are multiplied by 1.05. Recordings cannot be run at once, so
CPU-only rows are interleaved, which is far noisier than what a real search does.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from evaluation.common import unpacked
from robustcmp.bisect.bisection import key_of
from robustcmp.bisect.search import Purpose, search
from robustcmp.compare.rows import make_row
from robustcmp.compare.sampling import measure
from robustcmp.findings.confirmation import confirm
from robustcmp.judge.evidence import Prior
from robustcmp.model.settings import Settings
from robustcmp.readers.registry import read_result
from robustcmp.run.rounds import RowProgress
from robustcmp.run.workspace import MAX_ROUNDS

ARCHIVES = ("recordings", "operations")
COMMITS = 64
FACTOR = 1.05
SETTINGS = Settings()
TRANSFERS = ("transfer", "download")
TIME_FIELDS = ("mean", "stdev", "minimum", "maximum", "q1", "median", "q3", "iqr")


def read_suite(folder):
    """For each state, its measurement in every unchanged run."""
    results = [read_result(path) for path in sorted(folder.glob("base-*/run.json"))]
    runs = [[measure(one, state, "gpu", print) for state in one.states] for one in results]
    return [state for state in zip(*runs, strict=True) if all(run.summary for run in state)]


def slowed(run):
    times = {name: getattr(run.summary, name) for name in TIME_FIELDS}
    summary = run.summary._replace(**{name: FACTOR * t for name, t in times.items() if t})
    return replace(run, summary=summary, times=None if run.times is None else FACTOR * run.times)


def kind_of(run):
    if run.state.device is None:
        return "CPU-only calls"
    return "transfers" if run.state.benchmark in TRANSFERS else "kernels and operations"


def can_change(run):
    """Whether the step is at least twice the margin in time, below which nothing is a change."""
    return (FACTOR - 1) * run.summary.mean >= 2 * SETTINGS.margin_time


def is_done(progress, row):
    is_confirmed = progress.is_repeated_alarm and row.confirmed
    return progress.is_settled or is_confirmed or progress.obstacle


class Replay:
    """A history in which `benchmark`, if there is one, is slower from commit `culprit` on."""

    def __init__(self, suite, benchmark, culprit, rng):
        self.suite, self.benchmark, self.culprit, self.rng = suite, benchmark, culprit, rng
        self.builds = self.rounds = 0
        self.held = set()
        self.keys = {}

    def measure(self, step):
        self.builds += len({step.ref, step.cmp} - self.held)
        self.held = {step.ref, step.cmp}
        runs_all = step.purpose in (Purpose.ENDS, Purpose.CONFIRM)
        chosen = [at for at in range(len(self.suite)) if runs_all or self.keys[at] in step.rows]
        still_open = {at: RowProgress(SETTINGS, Prior(), MAX_ROUNDS) for at in chosen}
        rows = {}
        for number in range(1, MAX_ROUNDS + 1):
            recordings = self.rng.choice(len(self.suite[0]), 2, replace=False)
            for at, progress in still_open.items():
                sides = zip(recordings, (step.ref, step.cmp), strict=True)
                progress.add(number, *(self.run(at, *side) for side in sides))
                rows[at] = make_row(progress.series.ref, progress.series.cmp, progress.verdict())
                self.keys[at] = key_of(rows[at])
            rows = dict(zip(rows, confirm(list(rows.values())), strict=True))
            still_open = {
                at: progress
                for at, progress in still_open.items()
                if not is_done(progress, rows[at]) and step.is_open(rows[at])
            }
            self.rounds += 1
            if not still_open:
                break
        return rows.values()

    def run(self, state, recording, commit):
        run = self.suite[state][recording]
        is_slower = run.state.benchmark == self.benchmark and commit >= self.culprit
        return slowed(run) if is_slower else run


def tally(counts, replay):
    trace = search(COMMITS, replay.measure)
    named = {span.after for span in trace.culprits}
    right = {replay.culprit} if replay.benchmark else set()
    is_in_range = any(span.before < replay.culprit <= span.after for span, _ in trace.ranges)
    counts.update(searches=1, builds=replay.builds, rounds=replay.rounds)
    if named - right:
        counts["wrong"] += 1
    elif named:
        counts["right"] += 1
    else:
        counts["range" if is_in_range or (trace.ranges and not right) else "nothing"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--searches", type=int, default=500, help="with a step, and again without")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, help="holds the archives, already unpacked")
    args = parser.parse_args()
    rng, counts = np.random.default_rng(args.seed), defaultdict(Counter)
    with ExitStack() as cleanup:
        roots = [
            args.data / name if args.data else cleanup.enter_context(unpacked(f"{name}.tar.xz"))
            for name in ARCHIVES
        ]
        suites = [read_suite(path) for root in roots for path in sorted(root.glob("*/suite_*"))]
        for _ in range(args.searches):
            suite = suites[rng.integers(len(suites))]
            kinds = {run.state.benchmark: kind_of(run) for run, *_ in suite if can_change(run)}
            benchmark, culprit = rng.choice(sorted(kinds)), rng.integers(1, COMMITS + 1)
            tally(counts[f"5% in {kinds[benchmark]}"], Replay(suite, benchmark, culprit, rng))
            tally(counts["no step"], Replay(suite, None, 0, rng))
    print("Targets: right 98%, wrong 1%, 10 builds; with no step, wrong 1%.")
    for title, found in sorted(counts.items()):
        size = found["searches"]
        shares = (
            f"{one} {found[one] / size:.1%}" for one in ("right", "wrong", "range", "nothing")
        )
        costs = (f"{found[one] / size:.1f} {one}" for one in ("builds", "rounds"))
        print(f"{title}, {size} searches: {', '.join([*shares, *costs])}")


if __name__ == "__main__":
    main()
