"""From each run's times in all the states to one score, and the noise that it suggests."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from robustcmp.compare.pairing.filters import suggest
from robustcmp.errors import RobustcmpError
from robustcmp.judge.evidence import RunNoise, run_noise
from robustcmp.judge.noise import NoiseModel
from robustcmp.judge.noise import columns as columns_of
from robustcmp.judge.runs import Run, common_basis, reduce_run
from robustcmp.model.keys import StateKey
from robustcmp.model.measurements import AxisValue, Floats, RunSummary
from robustcmp.rank.standings import Scores, find_outliers

_MOST_PAIRED_RUNS = 1000  # Fitting a shift for each takes time by the cube of their number.


def score_runs(
    runs: Sequence[Sequence[dict[int, RunSummary]]],
    states: Sequence[StateKey],
    weights: Floats,
    model: NoiseModel,
) -> tuple[Floats, Scores, NDArray[np.bool_]]:
    """The mean log times, the scores and their outliers, from runs by state and by candidate."""
    cells, reduced, fastest = [], list[Run](), []
    for column, by_candidate in enumerate(runs):
        cells += [(row, run, column) for row, own in enumerate(by_candidate) for run in own]
        of_state = [summary for own in by_candidate for summary in own.values()]
        basis = common_basis(of_state)
        reduced += (reduce_run(summary, basis) for summary in of_state)
        fastest += [min(reduced[-len(of_state) :], key=lambda run: run.centre)] * len(of_state)
    rows, run_numbers, columns = np.array(cells).T
    run_columns, is_paired = _align_runs(rows, run_numbers)

    def mean_by_state(values: Floats, counts: Floats | float = 1.0) -> Floats:
        cell, counts = rows * len(states) + columns, np.broadcast_to(counts, len(rows))
        means = np.bincount(cell, values * counts) / np.bincount(cell, counts)
        return means.reshape(-1, len(states))

    # A state that one run lacks counts at its mean there, which leaves the score as it is.
    values = np.log([run.centre for run in reduced])
    logs = mean_by_state(values)
    table = np.full((len(logs), run_columns.max() + 1), np.nan)
    table[rows, run_columns] = (logs @ weights)[rows]
    np.add.at(table, (rows, run_columns), (values - logs[rows, columns]) * weights[columns])

    scores = Scores(table, np.ones(len(logs)), 0, is_paired)
    if noise := _suggested_noise(reduced, fastest, model):
        own, shared = (np.sqrt(mean_by_state(part**2)) * weights for part in noise[:2])
        # Each program is a process of its own, whose shared error moves only its own states.
        files = np.unique([state.file or "" for state in states], return_inverse=True)[1]
        by_process = shared @ np.eye(files.max() + 1)[files]
        variances = (own**2).sum(axis=1) + (by_process**2).sum(axis=1)
        parts = (noise.scale * weights[columns]) ** 2
        dof = float(parts.sum() / (parts / noise.dof).sum())
        scores = Scores(table, variances, dof, is_paired)
    outliers, _ = find_outliers(scores)
    # An outlier keeps a trace of weight, as it may be the only run that has some state.
    return mean_by_state(values, np.where(outliers[rows, run_columns], 1e-9, 1)), scores, outliers


def _align_runs(rows: NDArray[np.intp], runs: NDArray[np.intp]) -> tuple[NDArray[np.intp], bool]:
    """A column for each timing's run, and whether the candidates in a column ran side by side.

    What a run did to all its candidates can be taken out only if the runs link every candidate to
    every other. Otherwise it stays part of the noise, and each candidate counts its own runs.
    """
    runs = np.unique(runs, return_inverse=True)[1]
    count = runs.max() + 1
    entries, of_timing = np.unique(rows * count + runs, return_inverse=True)
    of_candidate, entrants = np.bincount(entries // count), np.bincount(entries % count)
    is_linked = entrants.max() == len(of_candidate) or of_candidate.max() == count
    if is_linked and np.median(entrants) > 1 and count <= _MOST_PAIRED_RUNS:
        return runs, True
    return of_timing - (of_candidate.cumsum() - of_candidate)[rows], False


def _suggested_noise(
    runs: Sequence[Run], fastest: Sequence[Run], model: NoiseModel
) -> RunNoise | None:
    """Each run's noise beside the fastest run of its state, or None if most have no spread.

    A few runs without a spread count as lone samples.
    """
    noise = run_noise([run.summary for run in runs], model)
    lacking = np.isnan(noise.dof)
    if 2 * lacking.sum() > len(lacking):
        return None
    noise.own[lacking], noise.shared[lacking] = model.lone_sample, 0
    noise.dof[lacking] = np.median(noise.dof[~lacking])
    # Some noise shows only between two runs, as when they share their samples between two modes.
    known = [index for index, run in enumerate(runs) if run.features and fastest[index].features]
    features = ([one for at in known if (one := side[at].features)] for side in (fastest, runs))
    mode, host = np.array(model.shifts(*map(columns_of, features))) / np.sqrt(2)  # Each bears half.
    noise.own[known] = np.hypot(noise.own[known], mode)
    noise.shared[known] = np.hypot(noise.shared[known], host)
    return noise


def state_weights(states: Sequence[StateKey], axes: Sequence[str]) -> Floats:
    """A state counts by the rank of its value: the third smallest counts three times."""
    weights = np.ones(len(states))
    for name in axes:
        values = [next((one for one in key.axes if one.name == name), None) for key in states]
        ranks = _ranks(name, set(filter(None, values)), states)
        weights *= [ranks[one] if one else (1 + max(ranks.values())) / 2 for one in values]
    return weights / float(weights.sum())


def _ranks(name: str, values: set[AxisValue], states: Sequence[StateKey]) -> dict[AxisValue, int]:
    if not values:
        names = {axis.name for key in states for axis in key.axes}
        raise RobustcmpError(f"no axis to weight is named {name!r}{suggest(name, names)}")
    if any(isinstance(one.value, str) for one in values):
        raise RobustcmpError(f"axis {name!r} holds text, so it has no larger values to favour")
    rising = sorted({one.value for one in values})
    return {one: 1 + rising.index(one.value) for one in values}
