"""Refit the noise model's weights without each host and each program, and score what was left out.

    python -m evaluation.accuracy.fit

The fit asks the interval to miss no more of the differences between unchanged runs than the
scoreboard allows, and to be as narrow as it can. Exits 1 if a target is missed.
"""

import itertools
import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from evaluation.accuracy import score
from evaluation.common import (
    ARCHIVES,
    KINDS,
    SCORED,
    four_figures,
    kind_of,
    narrowed,
    outcomes,
    reduced,
    share,
    target,
    unpacked,
)
from robustcmp.judge.decide import decide
from robustcmp.judge.evidence import Prior, Sides, estimate_changes
from robustcmp.judge.noise import DEFAULT_MODEL, NoiseModel, columns
from robustcmp.judge.runs import Basis, Run
from robustcmp.model.settings import CONFIDENCE, MARGIN, MARGIN_TIME, Settings

FITTED = ("placement", "launch_gap", "drift", "host_time", "mode_shift", "host_shift")
PAIRS_OF_BASE, PAIRS_OF_OTHERS = 20, 3  # So many pairs are drawn of each state on each host.
# A difference below this share of the margin decides nothing, so its size does not count.
CENSORED_BELOW = 0.5
MISSED = 0.005

_INVERSE_DOFS = np.linspace(0.01, 0.5, 50)
_QUANTILES = special.stdtrit(1 / _INVERSE_DOFS, 0.5 + CONFIDENCE / 2)


class Pair(NamedTuple):
    ref: Run
    cmp: Run
    change: float  # The true one.
    host: str
    program: str
    kind: str


def pair_of(archive: str, path: Path, key: score.Key, ref: Run, cmp: Run, change: float) -> Pair:
    """The two batches of the bundled benchmarks may share a host, so they count as one."""
    host = "h200-1" if archive in ARCHIVES and archive not in SCORED else score.machine(path)
    program = key[0] if path.name == "run.json" else ".".join(path.name.split(".")[:3])
    return Pair(ref, cmp, change, host, program, kind_of(key, ref))


def unchanged_pairs(archive: str, root: Path) -> Iterator[Pair]:
    """Pairs of runs that did the same work on the same card."""
    alike: dict[tuple, list[Run]] = defaultdict(list)
    for path in sorted(root.glob("*/*/*/*.json")):
        variant = path.parent.name.rsplit("-", 1)[0]
        work = "base" if variant in ("stdrel", "rebuilt") else variant
        if variant not in ("tail", "shared", "pass"):
            for key, run in reduced(path).items():
                alike[path.parents[1] / path.name, key, work].append(run)
    rng = random.Random(0)
    for (path, key, work), runs in alike.items():
        pairs = list(itertools.combinations(runs, 2))
        wanted = PAIRS_OF_BASE if work == "base" else PAIRS_OF_OTHERS
        for ref, cmp in rng.sample(pairs, min(wanted, len(pairs))):
            yield pair_of(archive, path, key, ref, cmp, 0.0)


def changed_pairs(archive: str, root: Path) -> Iterator[Pair]:
    for case in narrowed(list(score.whole_file_cases(root))):
        ref, cmp = reduced(case.ref[0]), reduced(case.cmp[0])
        for key, (truth, change) in case.truth.items():
            if truth == "changed" and key in ref and key in cmp:
                yield pair_of(archive, case.ref[0], key, ref[key], cmp[key], change)


def fit(pairs: Sequence[Pair]) -> NoiseModel:
    """Quantile regression of the log size of a difference, from half the shipped weights."""
    ref, cmp = (columns([pair[side].features for pair in pairs]) for side in (0, 1))
    least = CENSORED_BELOW * np.maximum(MARGIN, MARGIN_TIME / ref.centre)
    sizes = np.log(np.maximum(abs(np.log(cmp.centre / ref.centre)), least))
    # A program counts on each host by the root of its pairs, so that large ones do not rule.
    counts = Counter((pair.host, pair.program) for pair in pairs)
    importance = np.array([counts[pair.host, pair.program] ** -0.5 for pair in pairs])

    def model_at(logs: np.ndarray) -> NoiseModel:
        return DEFAULT_MODEL._replace(**dict(zip(FITTED, np.exp(logs).tolist(), strict=True)))

    def loss(logs: np.ndarray) -> float:
        model = model_at(logs)
        one, other, shifts = model.variance(ref), model.variance(cmp), model.shifts(ref, cmp)
        light = one.light + other.light + shifts.mode**2 + shifts.host**2
        heavy = one.heavy + other.heavy
        quantiles = np.interp(1 / model.dof(light, heavy), _INVERSE_DOFS, _QUANTILES)
        widths = np.log(np.maximum(quantiles * np.sqrt(light + heavy), least))
        misses = np.maximum(sizes - widths, 0) / MISSED
        return float(np.average(widths + misses, weights=importance))

    start = [math.log(getattr(DEFAULT_MODEL, name) / 2) for name in FITTED]
    options = {"ftol": 1e-5, "eps": 0.02}
    return model_at(optimize.minimize(loss, start, method="SLSQP", options=options).x)


def scored(pairs: Sequence[Pair], model: NoiseModel) -> dict[tuple[str | None, bool], Counter[str]]:
    """The outcomes by kind of row, and by whether it changed. The kind None holds all rows."""
    counts: dict[tuple[str | None, bool], Counter[str]] = defaultdict(Counter)
    rows = [Sides([pair.ref], [pair.cmp], Basis.SAMPLES, Prior(model=model)) for pair in pairs]
    settings = Settings()
    for pair, evidence in zip(pairs, estimate_changes(rows), strict=True):
        found = outcomes(decide(evidence, settings), pair.change)
        for kind in None, pair.kind:
            counts[kind, bool(pair.change)].update(found)
    return counts


def left_out(pairs: Sequence[Pair], column: str) -> bool:
    print(f"\nEach {column} left out")
    total: dict[tuple[str | None, bool], Counter[str]] = defaultdict(Counter)
    for name in sorted({getattr(pair, column) for pair in pairs}):
        model = fit([pair for pair in pairs if getattr(pair, column) != name and not pair.change])
        counts = scored([pair for pair in pairs if getattr(pair, column) == name], model)
        print(four_figures(name, counts[None, False], counts[None, True]), flush=True)
        for key, own in counts.items():
            total[key] += own
    for kind in (*KINDS, None):
        print(four_figures(f"all {kind or ''}", total[kind, False], total[kind, True]))
    return target("alarms", share(total[None, False], "alarm"), "<=", 1)


def main() -> int:
    pairs: list[Pair] = []
    with ExitStack() as stack:
        for archive in (*ARCHIVES, "suites.tar.xz"):
            root = stack.enter_context(unpacked(archive))
            pairs += unchanged_pairs(archive, root)
            pairs += changed_pairs(archive, root) if archive in ARCHIVES else ()
    fitted = fit([pair for pair in pairs if not pair.change])
    print(f"{'weight':12}{'shipped':>10}{'fitted':>10}")
    for name in FITTED:
        print(f"{name:12}{getattr(DEFAULT_MODEL, name):10.3g}{getattr(fitted, name):10.3g}")
    for title, model in ("shipped", DEFAULT_MODEL), ("fitted", fitted):
        counts = scored(pairs, model)
        print(four_figures(title, counts[None, False], counts[None, True]))
    return int(not all([left_out(pairs, "host"), left_out(pairs, "program")]))


if __name__ == "__main__":
    sys.exit(main())
