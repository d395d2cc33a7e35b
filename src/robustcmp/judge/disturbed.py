"""Recognising a whole run that was disturbed, by looking across its states."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from robustcmp.compare.pairing.states import index_states
from robustcmp.judge.evidence import Prior, usual_scale
from robustcmp.judge.runs import common_basis, reduce_run, timed_runs
from robustcmp.model.measurements import Measurement, Result
from robustcmp.stats.estimate import median
from robustcmp.stats.repeats import odd_places, robust_scale
from robustcmp.support import units

# A run is disturbed if it is odd, in one direction, in this share of its states. That must be this
# many states too, unless it has fewer.
DISTURBED_SHARE = 1 / 3
FEWEST_ODD_STATES = 3


class Disturbance(NamedTuple):
    path: Path
    states: int
    odd_states: int
    change: float  # This is its usual distance from the other runs, in those states.

    def warning(self) -> str:
        return (
            f"{self.path}: seems disturbed, and is left out: it differs from the other runs by "
            f"about {units.percent(self.change, '+.0f')} in {self.odd_states} of "
            f"{units.count(self.states, 'state')}"
        )


def find_disturbed(runs: Sequence[Result], timing: str) -> list[Disturbance]:
    """The disturbed ones among one side's runs. Summaries are enough, so no sample is read."""
    if len(runs) < 3:
        return []
    offsets: dict[Path | None, list[float]] = {}
    for recordings in index_states(runs).values():
        measurements = []
        for result, state in recordings:
            own = "cpu" if state.device is None and timing == "gpu" else timing
            measurements.append(Measurement(state, own, getattr(state, own), path=result.path))
        for path, offset in _odd_offsets(timed_runs(measurements)):
            offsets.setdefault(path, []).append(offset)
    found = [one for run in runs if (one := _disturbance(run.path, offsets.get(run.path, [])))]
    return found if 2 * len(found) < len(runs) else []


def _odd_offsets(timed: Sequence[Measurement]) -> Iterator[tuple[Path | None, float]]:
    """Each run's distance from the median if it is odd, and zero if it is not."""
    if len(timed) < 3:
        return
    basis = common_basis(timed)
    runs = [reduce_run(run, basis, seed=0) for run in timed]
    logs = [math.log(run.centre) for run in runs]
    odd, middle = odd_places(logs, robust_scale([logs], usual_scale(runs, Prior()))), median(logs)
    for place, run in enumerate(timed):
        yield run.path, logs[place] - middle if place in odd else 0.0


def _disturbance(path: Path, offsets: Sequence[float]) -> Disturbance | None:
    odd = max([one for one in offsets if one > 0], [one for one in offsets if one < 0], key=len)
    needed = max(DISTURBED_SHARE * len(offsets), min(FEWEST_ODD_STATES, len(offsets)))
    if not odd or len(odd) < needed:
        return None
    return Disturbance(path, len(offsets), len(odd), math.expm1(median(odd)))
