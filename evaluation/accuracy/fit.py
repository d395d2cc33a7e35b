"""Fit the noise model's weights, and score it with each host and each benchmark left out in turn.

    python fit.py            the weights, the left-out figures and the calibration table
    python fit.py --tails    the left-out figures for other degrees of freedom

Exits 1 if a target is missed, or if the weights in the source are not the fitted ones.
"""

import itertools
import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from evaluation.accuracy import score
from evaluation.common import (
    ARCHIVES,
    KINDS,
    SCORED,
    four_figures,
    judge_row,
    kind_of,
    narrowed,
    outcomes,
    reduced,
    share,
    target,
    unpacked,
)
from robustcmp.findings.confirmation import passing
from robustcmp.judge.evidence import Prior
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel, Sources
from robustcmp.judge.runs import Run
from robustcmp.model.settings import MARGIN, MARGIN_TIME

# Sampling counts as it is, and these recordings hold no averaged times. The drift's weight is set
# by hand: the likelihood is nearly flat in it, and its best value is too low for a random walk.
FITTED = [name for name in Sources._fields if name not in ("sampling", "averaged", "drift")]
PAIRS_OF_BASE, PAIRS_OF_OTHERS = 50, 5  # So many pairs are drawn of each state on each host.
# A difference below this share of the margin decides nothing, so only its being that small is
# fitted. Otherwise the many tiny differences of long kernels would shape the model.
CENSORED_BELOW = 0.25
# The source's weights may differ from the fit by this share. That of further launches is rounded up
# the most, because a radix sort that is left out gets more wrong verdicts than any other kernel.
TOLERANCE = 0.1
LEVELS = (0.9, 0.99, 0.999)


class Pairs(NamedTuple):
    """Pairs of runs that did the same work on the same card, as columns."""

    squares: np.ndarray  # This has one row for each source of noise.
    change: np.ndarray
    censored_below: np.ndarray
    host: np.ndarray
    benchmark: np.ndarray
    kind: np.ndarray

    def where(self, chosen: np.ndarray) -> "Pairs":
        return Pairs(*(column[..., chosen] for column in self))


def host_of(archive: str, run: Path) -> str:
    """The two batches of the bundled benchmarks may share a host, so they count as one."""
    return score.machine(run) if archive in SCORED else "h200-1"


def unchanged_pairs(roots: dict[str, Path]) -> Pairs:
    alike: dict[tuple, list[Run]] = defaultdict(list)
    for archive, root in roots.items():
        for path in sorted(root.glob("*/*/*/run.json")):
            variant = path.parent.name.rsplit("-", 1)[0]
            work = "base" if variant in ("hot", "stdrel", "rebuilt") else variant
            for key, run in reduced(path).items() if variant not in ("tail", "shared") else ():
                alike[host_of(archive, path), path.parents[1], key, work].append(run)
    rng, records = random.Random(0), []
    for (host, _, key, work), runs in alike.items():
        pairs = list(itertools.combinations(runs, 2))
        wanted = PAIRS_OF_BASE if work == "base" else PAIRS_OF_OTHERS
        for ref, cmp in rng.sample(pairs, min(wanted, len(pairs))):
            squares = DEFAULT_MODEL.pair_squares(ref.features, cmp.features)
            least = CENSORED_BELOW * max(MARGIN, MARGIN_TIME / ref.centre)
            change = math.log(cmp.centre / ref.centre)
            records.append((squares, change, least, host, key[0], kind_of(key, ref)))
    return Pairs(*(np.array(column).T for column in zip(*records, strict=True)))


def log_likelihoods(model: NoiseModel, pairs: Pairs) -> np.ndarray:
    scale, dof = model.noise(pairs.squares)
    is_small = abs(pairs.change) < pairs.censored_below
    small, large, values = np.flatnonzero(is_small), np.flatnonzero(~is_small), np.empty(len(scale))
    least = pairs.censored_below[small]
    values[small] = np.log((special.stdtr(dof[small], least / scale[small]) - 0.5) / least)
    values[large] = stats.t.logpdf(pairs.change[large], dof[large], scale=scale[large])
    return values


def importance(pairs: Pairs) -> np.ndarray:
    """A benchmark counts on each host by the root of its pairs, so that large ones do not rule."""
    groups = list(zip(pairs.host, pairs.benchmark, strict=True))
    sizes = Counter(groups)
    return np.array([sizes[group] ** -0.5 for group in groups])


def fit(pairs: Pairs, start: NoiseModel) -> NoiseModel:
    """Maximise the likelihood over the weights."""
    shares = importance(pairs)

    def model_at(logs: np.ndarray) -> NoiseModel:
        fitted = dict(zip(FITTED, np.exp(logs).tolist(), strict=True))
        return start._replace(weights=start.weights._replace(**fitted))

    found = optimize.minimize(
        lambda logs: -np.average(log_likelihoods(model_at(logs), pairs), weights=shares),
        np.log([getattr(start.weights, name) for name in FITTED]),
        method="SLSQP",
        options={"ftol": 1e-6},
    )
    return model_at(found.x)


def left_out_models(pairs: Pairs, column: str, start: NoiseModel) -> dict[str, NoiseModel]:
    """For each host or benchmark, the model that was fitted without it."""
    names = getattr(pairs, column)
    return {name: fit(pairs.where(names != name), start) for name in sorted(set(names.tolist()))}


class Tally:
    """Verdicts on rows that their model never saw, by the name of what was left out."""

    def __init__(self) -> None:
        self.rows: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self.gates: dict[str, list[bool]] = defaultdict(list)

    def add(self, case: score.Case, names: Iterable[str], models: dict[str, NoiseModel]) -> None:
        slow: dict[str, list[float]] = defaultdict(list)
        for name, (key, (truth, change)) in zip(names, case.truth.items(), strict=False):
            if verdict := judge_row(case, key, Prior(model=models[name])):
                self.rows[name, truth].update(outcomes(verdict, change))
                if verdict.status == "SLOW":
                    slow[key[0]].append(verdict.p_value / 2)
        if {truth for truth, _ in case.truth.values()} == {"unchanged"}:
            trips = any(passing(sorted(own), len(case.truth)) for own in slow.values())
            self.gates[name].append(trips)

    def total(self, truth: str, names: Iterable[str]) -> Counter[str]:
        return sum((self.rows[name, truth] for name in names), Counter())

    def line(self, title: str, names: Iterable[str]) -> str:
        return four_figures(title, self.total("unchanged", names), self.total("changed", names))


def by_host(cases: dict[str, list[score.Case]], models: dict[str, NoiseModel]) -> Tally:
    tally = Tally()
    for archive, own in cases.items():
        for case in own:
            tally.add(case, itertools.repeat(host_of(archive, case.ref[0])), models)
    return tally


def report_hosts(tally: Tally, hosts: list[str]) -> Iterator[bool]:
    print("\nEach host left out")
    for host in hosts:
        gates = tally.gates[host]
        print(tally.line(host, [host]), f"; gate {sum(gates)} of {len(gates)}", sep="")
    print(tally.line("all", hosts))
    yield target("alarms", share(tally.total("unchanged", hosts), "alarm"), "<=", 1)
    gates = [trips for host in hosts for trips in tally.gates[host]]
    title = f"confirmed-slow trips, of {len(gates)} unchanged pairings"
    yield target(title, 100 * float(np.mean(gates)), "<=", 2)


def report_benchmarks(cases: dict[str, list[score.Case]], models: dict[str, NoiseModel]) -> None:
    tally = Tally()
    for case in itertools.chain(*cases.values()):
        tally.add(case, (benchmark for benchmark, _ in case.truth), models)
    print("\nEach benchmark left out")
    for benchmark in models:
        print(tally.line(benchmark, [benchmark]))
    print(tally.line("all", list(models)))


def report_calibration(pairs: Pairs, models: dict[str, NoiseModel]) -> None:
    p_values = np.empty(len(pairs.change))
    for host, model in models.items():
        own = pairs.host == host
        scale, dof = model.noise(pairs.squares[:, own])
        p_values[own] = 2 * stats.t.sf(abs(pairs.change[own]) / scale, dof)
    print("\nIntervals that hold the truth, each host left out")
    print(f"{'':12}{'pairs':>7}", *(f"{level:7.1%}" for level in LEVELS))
    for kind in KINDS:
        own = p_values[pairs.kind == kind]
        print(f"{kind:12}{len(own):7}", *(f"{np.mean(own > 1 - level):7.1%}" for level in LEVELS))


def report_sampling(pairs: Pairs, model: NoiseModel) -> None:
    sampling = Sources(*pairs.squares).sampling * model.weights.sampling**2
    shares = sampling / model.noise(pairs.squares).scale ** 2
    print("\nThe bootstrap's median share of the squared scale")
    for kind in KINDS:
        print(f"{kind:12}{np.median(shares[pairs.kind == kind]):7.1%}")


def report_weights(model: NoiseModel, others: Iterable[NoiseModel]) -> bool:
    print(f"{'weight':18}{'source':>10}{'fitted':>10}   with a host left out")
    table = np.array([other.weights for other in others])
    for name, used, found, column in zip(
        Sources._fields, DEFAULT_MODEL.weights, model.weights, table.T, strict=True
    ):
        if name in FITTED:
            print(f"{name:18}{used:10.3g}{found:10.3g}   {column.min():.3g} to {column.max():.3g}")
    agree = np.allclose(DEFAULT_MODEL.weights, model.weights, rtol=TOLERANCE, atol=0)
    print("The source has the fitted weights." if agree else "The source's weights are STALE.")
    return agree


def report_tails(pairs: Pairs, cases: dict[str, list[score.Case]]) -> None:
    """The degrees of freedom are chosen by these figures, since the likelihood ignores power."""
    for factor in (0.5, 0.75, 1, 1.5, 3, 100):
        dofs = Sources(*(factor * dof for dof in DEFAULT_MODEL.dofs))
        models = left_out_models(pairs, "host", DEFAULT_MODEL._replace(dofs=dofs))
        tally = by_host(cases, models)
        gates = list(itertools.chain(*tally.gates.values()))
        title = f"{factor:g} times the dof"
        print(tally.line(title, list(models)), f"; gate {sum(gates)} of {len(gates)}", sep="")


def main() -> int:
    with ExitStack() as stack:
        roots = {archive: stack.enter_context(unpacked(archive)) for archive in ARCHIVES}
        pairs = unchanged_pairs(roots)
        cases = {name: narrowed(list(score.whole_file_cases(root))) for name, root in roots.items()}
        if "--tails" in sys.argv:
            report_tails(pairs, cases)
            return 0
        model = fit(pairs, DEFAULT_MODEL)
        without_host = left_out_models(pairs, "host", model)
        met = [report_weights(model, without_host.values())]
        met += report_hosts(by_host(cases, without_host), list(without_host))
        report_calibration(pairs, without_host)
        report_sampling(pairs, DEFAULT_MODEL)
        report_benchmarks(cases, left_out_models(pairs, "benchmark", model))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
