"""Score robustcmp.rank on 41 real tunings, on races simulated from them, and on unchanged runs.

    python -m evaluation.accuracy.ranking [TRIALS]

Prints one line for each target, and exits with 1 if any is missed.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import robustcmp
from evaluation.common import unpacked
from robustcmp.compare.request import Request
from robustcmp.model.settings import Settings
from robustcmp.rank.race import FINAL_ROUNDS, after_round
from robustcmp.rank.ranking import make_ranking
from robustcmp.rank.standings import Scores, compare_with_the_best
from robustcmp.rank.timings import Timings, TimingTable, timings_of
from robustcmp.readers.registry import read_result
from robustcmp.run.workspace import MAX_ROUNDS

CANDIDATES = 200
Figure = tuple[str, float, float, float]  # its name, its value, and the range that is allowed


def on_tunings(passes: list[Path]) -> Iterator[Figure]:
    whole = robustcmp.rank(passes, across="file")
    behind = {one.name: one.change for one in whole.candidates}
    singles = [robustcmp.rank([one], across="file") for one in passes]
    others = [robustcmp.rank([p for p in passes if p != one], across="file") for one in passes]
    held = sum(
        rest.candidates[0].name in {one.name for one in single.tied}
        for single, rest in zip(singles, others, strict=True)
    )
    yield "passes whose set holds the best of the other four", held, len(passes), np.inf
    yield "largest set from one pass", max(len(one.tied) for one in singles), 0, 26
    yield "set from five passes", len(whole.tied), 0, 14
    members = [one for ranking in (*singles, whole) for one in ranking.tied]
    yield (
        "furthest member, % behind in five passes",
        100 * max(behind[m.name] for m in members),
        0,
        7,
    )
    yield "furthest member, % behind in its own ranking", 100 * max(m.change for m in members), 0, 7


def on_unchanged_runs(recordings: Path) -> Iterator[Figure]:
    """Each run of one program is a candidate, so all are the best. Each benchmark ranks apart."""
    tied = []
    for suite in sorted(recordings.glob("*/suite_*")):
        results = [read_result(path) for path in sorted(suite.glob("base-*/run.json"))]
        found = [timings_of(one, None, str(one.path), (), Request()) for one in results]
        for benchmark in {state.benchmark for one in results for state in one.states}:
            timings = Timings(Request().noise_model)
            for run in found:
                own = [one for one in run.timings if one.state.benchmark == benchmark]
                timings.add(run._replace(timings=own), 0)
            tied += compare_with_the_best(timings.table((), None).scores, 0.01).tied.tolist()
    yield f"{len(tied)} unchanged runs: % left out of the set", 100 - 100 * np.mean(tied), 0, 1


def recorded(passes: list[Path]) -> TimingTable:
    timings = Timings(Request().noise_model)
    for run, folder in enumerate(passes):
        for path in sorted(folder.glob("*.json")):
            timings.add(timings_of(read_result(path), path.name, None, ["file"], Request()), run)
    return timings.table((), None)


def simulated(real: TimingTable, trials: int) -> Iterator[Figure]:
    """Each simulated run draws its error from those of the real runs."""
    random, settings, values = np.random.default_rng(0), Settings(), real.scores.values
    means, runs = values.mean(axis=1), values.shape[1]
    errors = (values - means[:, None]).ravel() * np.sqrt(runs / (runs - 1))
    names = list(map(str, range(CANDIDATES)))
    equal = real._replace(names=names, logs=real.logs[[0] * CANDIDATES])

    def scores_of(table: np.ndarray) -> Scores:
        return Scores(table, variances, real.scores.dof)

    for passes in 1, 5:
        claims = 0
        for _ in range(trials):
            variances = random.choice(real.scores.variances, CANDIDATES)
            scores = scores_of(random.choice(errors, (CANDIDATES, passes)))
            standings = compare_with_the_best(scores, 1 - settings.confidence)
            ranking = make_ranking(equal._replace(scores=scores), standings, "0", settings)
            claims += bool(ranking.beats_baseline)
        yield (
            f"equal candidates, {passes} each: % beating the baseline",
            100 * claims / trials,
            0,
            1,
        )

    good, costs = 0, []
    for _ in range(trials):
        # Neighbouring tunings are blurred into each other, so that no two are exactly equal.
        truth = random.choice(means, CANDIDATES) + random.normal(0, 0.004, CANDIDATES)
        variances = random.choice(real.scores.variances, CANDIDATES)
        table, rounds, finals = np.empty((CANDIDATES, 0)), 0, list[list[int]]()
        stages, is_after_final = [list(range(CANDIDATES))], False
        while stages:  # These are the steps of `Race.run`, without a baseline or a budget.
            rounds += not is_after_final
            for running in stages:
                table = np.c_[table, np.full(CANDIDATES, np.nan)]
                table[running, -1] = truth[running] + random.choice(errors, len(running))
            standings, doubtful = after_round(rounds, scores_of(table), settings)
            if doubtful and rounds < MAX_ROUNDS:
                stages, is_after_final = [doubtful], False
            elif any(standings.leader in pair for pair in finals) or (
                is_after_final and standings.tied[finals[-1][0]]
            ):
                stages = []
            else:
                finals.append(standings.scores.argsort()[:2].tolist())
                stages, is_after_final = [finals[-1]] * FINAL_ROUNDS, True
        good += truth[standings.leader] - truth.min() <= np.log1p(settings.margin)
        costs.append(np.isfinite(table).sum() / CANDIDATES)
    yield "races: % whose winner is within the margin", 100 * good / trials, 99, np.inf
    yield "races: full passes on average", float(np.mean(costs)), 0, 3
    yield "races: full passes at most", max(costs), 0, np.inf


def main() -> int:
    trials = int(sys.argv[1]) if sys.argv[1:] else 500
    with unpacked("suites.tar.xz") as folder:
        passes = sorted(folder.glob("*/tuning/pass-*"))
        figures = [*on_tunings(passes), *simulated(recorded(passes), trials)]
    with unpacked() as folder:
        figures += on_unchanged_runs(folder)
    missed = 0
    for name, value, least, most in figures:
        target = f"<= {most}" if most < np.inf else f">= {least}" if least else ""
        missed += (is_missed := not least <= value <= most)
        print(f"{name:55} {value:6.2f}  {target:6} {'MISSED' * is_missed}".rstrip())
    return min(missed, 1)


if __name__ == "__main__":
    sys.exit(main())
