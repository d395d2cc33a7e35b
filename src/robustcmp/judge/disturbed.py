"""Recognising a whole run that was disturbed, by looking across its states."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from robustcmp.judge.evidence import Prior, usual_scale
from robustcmp.judge.noise import NoiseModel
from robustcmp.judge.runs import common_basis, reduce_run, timed_runs
from robustcmp.model.measurements import RunSummary
from robustcmp.stats.estimate import median
from robustcmp.stats.repeats import outlier_indices, robust_scale
from robustcmp.support import units

# A run is disturbed if it is an outlier, in one direction, in this share of its states. That must
# be this many states too, unless it has fewer.
DISTURBED_SHARE = 1 / 3
FEWEST_OUTLIER_STATES = 3


class Disturbance(NamedTuple):
    source: str
    states: int
    outlier_states: int
    change: float  # Where it is an outlier, it usually lies this far from the other runs.

    def warning(self) -> str:
        return (
            f"{self.source}: seems disturbed, and is left out: it differs from the other runs by "
            f"about {units.percent(self.change, '+.0f')} in {self.outlier_states} of "
            f"{units.count(self.states, 'state')}"
        )


def find_disturbed(
    sources: Sequence[str], states: Iterable[Sequence[RunSummary]], model: NoiseModel
) -> list[Disturbance]:
    """The disturbed ones among one side's runs, given each state's summaries from those runs."""
    offsets: dict[str, list[float]] = {source: [] for source in sources}
    for summaries in states:
        for source, offset in _outlier_offsets(timed_runs(summaries), model):
            offsets[source].append(offset)
    found = [one for source in sources if (one := _disturbance(source, offsets[source]))]
    return found if 2 * len(found) < len(sources) else []


def _outlier_offsets(timed: Sequence[RunSummary], model: NoiseModel) -> Iterator[tuple[str, float]]:
    """Each run's distance from the median if it is an outlier, and zero if it is not."""
    if len(timed) < 3:
        return
    basis = common_basis(timed)
    runs = [reduce_run(run, basis) for run in timed]
    logs = [math.log(run.centre) for run in runs]
    scale = robust_scale([logs], usual_scale(runs, Prior(model=model)))
    outliers, middle = outlier_indices(logs, scale), median(logs)
    for index, run in enumerate(timed):
        yield run.source, logs[index] - middle if index in outliers else 0.0


def _disturbance(source: str, offsets: Sequence[float]) -> Disturbance | None:
    far = max([one for one in offsets if one > 0], [one for one in offsets if one < 0], key=len)
    needed = max(DISTURBED_SHARE * len(offsets), min(FEWEST_OUTLIER_STATES, len(offsets)))
    if not far or len(far) < needed:
        return None
    return Disturbance(source, len(offsets), len(far), math.expm1(median(far)))
