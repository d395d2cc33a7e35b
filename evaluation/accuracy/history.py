"""Score robustcmp.history on nightly series that are made of real runs, with planted changes.

    python -m evaluation.accuracy.history [ARCHIVE...]    (../README.md explains the classes)

Prints one line per target and exits 1 if any is missed.
"""

import random
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evaluation.accuracy import score
from evaluation.accuracy.score import Key

Found = dict[
    Key, list[tuple[int, float]]
]  # each change's first point at the new level, and its size

HISTORIES = 10  # of each suite
FEWEST_NIGHTS = 20
UNCHANGED = ("base", "rebuilt", "shared", "stdrel")
STEPS = (0.03, 0.05, 0.1, 0.25)
REVERTED_AFTER = 5  # nights
CREEP = 0.003  # a night
DISTURBED = 1.3  # one night in every other history, all states alike

TARGETS = [
    ("flat", "alarm", "<=", 0.5),
    ("step", "found", ">=", 96),
    ("step", "extra", "<=", 2),
    ("fresh step", "found", ">=", 90),
    ("reverted", "both", ">=", 90),
    ("creep", "noticed", ">=", 90),
]


@dataclass(frozen=True)
class History:
    runs: list[Path]
    factors: dict[Key, np.ndarray]  # by which each night's times are multiplied
    truth: dict[Key, tuple[str, int, float]]  # class, first changed night, change


def histories(root: Path) -> Iterator[History]:
    """Each night runs on any card of one model, as in a pool of CI runners."""
    rng = random.Random(0)
    pools = defaultdict(list)
    for run in sorted(root.glob("*/*/*/run.json")):
        machine, suite, name = run.parts[-4:-1]
        if name.rsplit("-", 1)[0] in UNCHANGED:
            pools[machine[:4], suite].append(run)
    for runs in pools.values():
        if (nights := len(runs)) < FEWEST_NIGHTS:
            continue
        medians = score.per_run(runs, np.median)
        for index in range(HISTORIES):
            factors, truth = {}, {}
            for key, times in medians.items():
                kind = rng.choices(
                    ["flat", "step", "fresh step", "reverted", "creep"], [5, 2, 1, 1, 1]
                )[0]
                night = nights - 2 if kind == "fresh step" else rng.randrange(5, nights - 8)
                change = rng.choice(STEPS) * rng.choice((1, 1, -1))
                factors[key] = np.ones(nights)
                if kind == "creep":
                    factors[key] = (1 + CREEP) ** np.arange(nights)
                    night, change = 0, factors[key][-1] - 1
                elif kind != "flat":
                    factors[key][
                        night : night + REVERTED_AFTER if kind == "reverted" else None
                    ] += change
                if kind == "flat" or abs(change) * times.mean() >= max(
                    4 * times.std(ddof=1), 0.5e-6
                ):
                    truth[key] = (kind, night, change)
            if index % 2:
                odd = rng.randrange(2, nights - 5)
                for factor in factors.values():
                    factor[odd] *= DISTURBED
                truth = {key: t for key, t in truth.items() if not _hidden(odd, *t[:2])}
            yield History(rng.sample(runs, nights), factors, truth)


def _hidden(odd: int, kind: str, night: int) -> bool:
    """Whether a disturbed night borders on a step, so that its exact night cannot be told."""
    edges = {"step": [night], "reverted": [night, night + REVERTED_AFTER]}.get(kind, [])
    return any(edge - 1 <= odd <= edge for edge in edges)


def tally(all_histories: list[History], judge: Callable[[History], Found]) -> dict[str, Counter]:
    counts: dict[str, Counter] = defaultdict(Counter)
    for history in all_histories:
        found = judge(history)
        for key, (kind, night, change) in history.truth.items():
            changes = found.get(key, [])
            hits = [point for point, size in changes if point == night and size * change > 0]
            back = [
                point
                for point, size in changes
                if point == night + REVERTED_AFTER and size * change < 0
            ]
            counts[kind].update(
                rows=1,
                alarm=bool(changes),
                found=bool(hits),
                both=bool(hits and back),
                extra=len(changes) > 1,
                noticed=bool(sum(size for _, size in changes) > change / 2),
            )
    return counts


def robustcmp_judge(history: History) -> Found:
    import robustcmp

    found: Found = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        nights = [
            score.scaled_copy(
                run, Path(scratch, f"{i:03}"), {key: f[i] for key, f in history.factors.items()}
            ).parent
            for i, run in enumerate(history.runs)
        ]
        for change in robustcmp.history(nights).changes:
            found[score.state_key(change.benchmark, change.state)].append(
                (change.point, change.change)
            )
    return found


def main(judge: Callable[[History], Found] = robustcmp_judge) -> int:
    archives = sys.argv[1:] or [Path(__file__).parents[1] / "data" / name for name in score.TARGETS]
    with tempfile.TemporaryDirectory() as folder:
        for archive in archives:
            with tarfile.open(archive) as tar:
                tar.extractall(folder, filter="data")
        return int(score.report(tally(list(histories(Path(folder))), judge), TARGETS) > 0)


if __name__ == "__main__":
    sys.exit(main())
