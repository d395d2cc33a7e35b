"""Refit the noise model without one benchmark, or one card, and score what was left out.

    python left_out.py

The fit sets the three device constants and one factor on all the host's, so that the 99%
interval holds 99% of the differences between unchanged runs (least quantile loss).
"""

import itertools
from collections import Counter, defaultdict
from pathlib import Path
from statistics import NormalDist
from unittest.mock import patch

import numpy as np
import score
from common import four_figures, narrowed, unpacked, verdicts
from scipy.optimize import minimize

from robustcmp.engine.sampling import measure
from robustcmp.noise import model as noise
from robustcmp.noise.runs import Basis, reduce_run
from robustcmp.readers.registry import read_result

DEVICE = ("LAUNCH_NOISE", "NOISE_PER_OVERHEAD", "CLOCK_NOISE")
HOST = ("HOST_NOISE", "HOST_NOISE_CAP", "NOISE_PER_DRIFT", "CPU_NOISE")
LEVEL = 0.99


def unchanged_pairs(root: Path) -> dict[tuple[str, str], np.ndarray]:
    """By card and benchmark: pairs of runs of one state, each as its centre and noise terms."""
    states = defaultdict(list)
    for path in sorted(root.glob("*/*/base-*/run.json")):
        result = read_result(path)
        for state in (state for state in result.states if state.skip_reason is None):
            measurement = measure(result, state, "gpu", print)
            run = reduce_run(measurement, Basis.SAMPLES, seed=0)
            assert measurement.times is not None and run.ordered is not None
            on_gpu = state.device is not None
            extra = noise.extra_overhead(state.overhead, result.usual_overhead)
            wander = noise.movement(measurement.times, run.ordered).wander * on_gpu
            fixed = np.hypot(noise.NOISE_PER_WANDER * wander / run.centre, run.error)
            terms = (run.centre, on_gpu, extra, run.host_noise, fixed)
            states[path.parts[-4], state.benchmark, state.name].append(terms)
    pairs = defaultdict(list)
    for (card, benchmark, _), runs in states.items():
        pairs[card, benchmark] += itertools.combinations(runs, 2)
    return {key: np.array(value) for key, value in pairs.items()}


def fit(pairs: np.ndarray) -> dict[str, float]:
    centre, on_gpu, extra, host, fixed = pairs.T
    distance = np.abs(np.log(centre[0] / centre[1]))
    shipped = np.array([getattr(noise, name) for name in DEVICE] + [1])
    reach = NormalDist().inv_cdf(0.5 + LEVEL / 2) * np.sqrt(2)

    def loss(log_factors: np.ndarray) -> float:
        launch, per_overhead, clock, host_factor = shipped * np.exp(log_factors)
        device = on_gpu * (((launch + per_overhead * extra) / centre) ** 2 + clock**2)
        variance = (device + fixed**2).mean(axis=0) + (host_factor * host.max(axis=0)) ** 2
        # On the log scale, so that short and long kernels weigh alike.
        excess = np.log((distance + 1e-9) / (reach * np.sqrt(variance)))
        return float(np.maximum(LEVEL * excess, (LEVEL - 1) * excess).mean())

    *device, host_factor = shipped * np.exp(minimize(loss, np.zeros(4), method="Powell").x)
    scaled = {name: getattr(noise, name) * host_factor for name in HOST}
    return dict(zip(DEVICE, device, strict=True)) | scaled


def main() -> None:
    with unpacked() as root:
        pairs, cases = unchanged_pairs(root), list(score.whole_file_cases(root))
        benchmarks = {benchmark for _, benchmark in pairs}
        for part, kind in enumerate(("card", "benchmark")):
            total: dict[str, Counter[str]] = defaultdict(Counter)
            for name in sorted({key[part] for key in pairs}):
                constants = fit(np.concatenate([v for k, v in pairs.items() if k[part] != name]))
                chosen = {name} if kind == "benchmark" else benchmarks
                own = [c for c in cases if kind == "benchmark" or c.ref[0].parts[-4] == name]
                with patch.multiple(noise, **constants):
                    counts = score.tally(
                        narrowed(own, chosen),
                        lambda ref, cmp, only=chosen: verdicts(
                            ref, cmp, benchmarks=sorted(only) if len(only) == 1 else ()
                        ),
                    )
                print(four_figures(f"without {name}", counts["unchanged"], counts["changed"]))
                print(" " * 28, *(f"{n}={constants[n]:.2g}" for n in (*DEVICE, "HOST_NOISE")))
                for label, tallies in counts.items():
                    total[label] += tallies
            print(four_figures(f"each {kind} left out", total["unchanged"], total["changed"]), "\n")


if __name__ == "__main__":
    main()
