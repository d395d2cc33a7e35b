"""The same judgement for timings that did not come from NVBench."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcmp.compare.rows import make_row
from robustcmp.errors import RobustcmpError
from robustcmp.judge.decide import judge_pairs
from robustcmp.judge.evidence import Prior
from robustcmp.judge.verdict import MeasuredPair
from robustcmp.model import settings as defaults
from robustcmp.model.measurements import Measurement, State, Summary, is_time
from robustcmp.model.options import one_of
from robustcmp.model.rows import Row
from robustcmp.model.settings import Settings
from robustcmp.support import quantities

_UNITS = ("s", "ms", "us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "ns")


def compare_samples(
    ref: ArrayLike,
    cmp: ArrayLike,
    *,
    unit: str = "s",
    timing: str = "gpu",
    margin: float = defaults.MARGIN,
    margin_time: float | None = None,
    confidence: float = defaults.CONFIDENCE,
    same_confidence: float = defaults.SAME_CONFIDENCE,
    seed: int = 0,
    different_machines: bool = False,
) -> Row:
    """Judge two sets of timings, each in the order measured.

    A side is the samples of one process, or a list of such for repeated runs. They are in `unit`:
    "s", "ms", "us" or "ns". `margin_time` and the row's times are always seconds. `timing` says
    whose clock they are, "gpu" or "cpu": host timings differ far more from run to run. The other
    options are those of `compare`.
    """
    one_of(("gpu", "cpu")).checked("timing", timing)
    seconds = quantities.SECONDS[one_of(_UNITS).checked("unit", unit)]
    settings = Settings(
        margin=margin,
        margin_time=defaults.MARGIN_TIME if margin_time is None else margin_time,
        margin_time_is_explicit=margin_time is not None,
        confidence=confidence,
        same_confidence=same_confidence,
        seed=seed,
        different_machines=different_machines,
    )
    sides = _runs("ref", ref, seconds, timing), _runs("cmp", cmp, seconds, timing)
    prior = Prior(different_machines=different_machines)
    return make_row(*sides, *judge_pairs([MeasuredPair(*sides, settings, prior)]))


def _runs(side: str, values: Any, seconds: float, timing: str) -> list[Measurement]:
    try:
        items = list(values)
        nested = items if items and isinstance(items[0], Sized) else [items]
        runs = [np.asarray(run, dtype=np.float64) * seconds for run in nested]
    except (TypeError, ValueError):
        raise RobustcmpError(f"{side} must be numbers, or one list of numbers a run") from None
    if any(run.ndim != 1 or not run.size for run in runs):
        raise RobustcmpError(f"{side} must be one or more samples, or one list of them a run")
    if not all(is_time(run.min()) and is_time(run.max()) for run in runs):
        raise RobustcmpError(f"{side} holds a value that is not a positive, finite time")
    state = State(benchmark="", name="", device=0 if timing == "gpu" else None, axes=())
    return [
        Measurement(state, timing, _summary(run), times=run)
        for run in {run.tobytes(): run for run in runs}.values()
    ]


def _summary(run: Any) -> Summary:
    mean = float(run.mean())
    relative = float(run.std(ddof=1)) / mean if len(run) > 1 else None
    return Summary(size=len(run), mean=mean, relative_stdev=relative)
