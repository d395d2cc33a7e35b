"""Which candidates may be the best: Hsu's multiple comparisons with the best.

A candidate's score is a weighted mean of its log times, so lower is better. The steps are:

1. Leave out the runs that are outliers among their candidate's runs.
2. Take out what each run did to all the candidates in it, as when the machine warmed up.
3. Scale the noise that single runs suggest by one factor, which all the repeated runs measure.
4. Hold each difference against Dunnett's critical value, which allows for the number of rivals.

A candidate is tied if no rival beats it by that test. The tied ones hold the true best at the
confidence, and the intervals for the distances from the best all hold together.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Floats
from robustcmp.stats.estimate import Spread, median
from robustcmp.stats.repeats import (
    LEAST_NOISE,
    MOST_LENT_DOF,
    OUTLIER_COUNTS_AS,
    Noise,
    blend,
    outlier_indices,
    robust_scale,
)

_POLISHES = 2
_FEW_DOF = 6  # A scale from so few degrees of freedom may be half the true one, so it is doubled.
_NODES = 160  # along each of the two integrals behind the critical value
_PAIRS_AT_ONCE = 1 << 20


class Scores(NamedTuple):
    """A row for each candidate and a column for each run, with NaN where it did not take part."""

    values: Floats
    variances: Floats  # For each candidate, the variance of one score that its runs suggest.
    dof: float  # The degrees of freedom of that suggestion.
    is_paired: bool = True  # The scores in a column were measured side by side.


class Standings(NamedTuple):
    """Each array has an entry for each candidate. Distances are log ratios."""

    scores: Floats
    errors: Floats
    dof: float
    critical: float  # So many standard errors of a difference are more than chance.
    low: Floats  # These two bound the distance from the true best.
    high: Floats

    @property
    def leader(self) -> int:
        return int(self.scores.argmin())

    @property
    def behind(self) -> Floats:
        return self.scores - float(self.scores.min())

    @property
    def tied(self) -> NDArray[np.bool_]:
        return self.low <= 0


def compare_with_the_best(scores: Scores, alpha: float) -> Standings:
    """`alpha` is the chance that is allowed for leaving the true best out."""
    means, errors, dof = estimate_scores(scores)
    critical = critical_value(alpha, len(means) - 1, dof)
    # Thousands of candidates make too many pairs. But a rival that is both slower and noisier than
    # another beats nobody that the other does not, so few rivals can set the lower bound.
    order = means.argsort()
    low = _widest_gap(means, errors, order[_is_record(-errors[order])], -critical)
    # The upper bound comes from a tied rival that is noisier than all faster ones. A candidate is
    # no rival of its own, so the next such ones count too.
    tied = order[low[order] <= 0]
    first = _is_record(errors[tied])
    rest = tied[~first]
    high = _widest_gap(means, errors, np.r_[tied[first], rest[_is_record(errors[rest])]], critical)
    return Standings(means, errors, dof, critical, low, high)


def estimate_scores(scores: Scores) -> tuple[Floats, Floats, float]:
    """Each candidate's mean score, its standard error, and their degrees of freedom."""
    outliers, robust_noise = find_outliers(scores)
    counted = ~np.isnan(scores.values) & ~outliers
    runs, left_out = counted.sum(axis=1), outliers.sum(axis=1)
    values, shares = np.where(counted, scores.values, 0), counted / runs[:, None]
    shifts, covariance, fitted = _fit_shifts(values, shares, scores)
    means = ((values - shifts) * shares).sum(axis=1)
    squares = (((values - shifts - means[:, None]) * counted) ** 2).sum(axis=1)
    squares += left_out * (OUTLIER_COUNTS_AS * robust_noise) ** 2
    repeats = runs + left_out - 1
    measured = Spread(float((squares / scores.variances).sum()), int(repeats.sum()) - fitted)
    factor = blend(Noise(1, scores.dof) if scores.dof else None, measured)
    if factor is None:
        raise RobustcmpError("these times come without a spread, so ranking needs repeated runs")
    usual = scores.variances * factor.scale**2
    # A candidate's own few runs can show that it is noisier than the rest, but not that it is not.
    own = (MOST_LENT_DOF * usual + squares) / (MOST_LENT_DOF + repeats)
    # One that took part in other runs than the leader also bears the error of those runs' shifts.
    apart = shares - shares[means.argmin()]
    of_shifts = factor.scale**2 * (apart @ covariance * apart).sum(axis=1)
    variances = np.maximum(usual, own).clip(LEAST_NOISE**2) / runs + of_shifts
    return means, np.sqrt(variances), round(factor.dof, 1)


def find_outliers(scores: Scores) -> tuple[NDArray[np.bool_], Floats]:
    """Which scores lie far from their candidate's others, and each candidate's noise without them.

    A score that moved together with the rest of its run is no outlier.
    """
    present, suggested = ~np.isnan(scores.values), np.sqrt(scores.variances)
    outliers = np.zeros_like(present)
    # Of two runs, neither can be called the outlier.
    if not len(rows := np.flatnonzero(present.sum(axis=1) > 2)):
        return outliers, suggested
    offsets = residuals = _from_medians(scores.values[rows])
    if scores.is_paired:  # This is Tukey's median polish.
        for _ in range(_POLISHES):
            shifts = [median(run) if len(run) > 1 else 0 for run in _without_gaps(residuals.T)]
            residuals = _from_medians(residuals - shifts)
    standardised = _without_gaps(residuals / suggested[rows, None])
    dof = max(present[rows].sum() - len(rows) - present.shape[1] * scores.is_paired, 1)
    measured = robust_scale(standardised, expected=0) * (1 + _FEW_DOF / dof)
    noise = suggested * max(measured, 1 if scores.dof else 0)
    smaller = np.where(abs(offsets) < abs(residuals), offsets, residuals)
    for row, own in zip(rows, _without_gaps(smaller), strict=True):
        if found := outlier_indices(own, noise[row]):
            outliers[row, np.flatnonzero(present[row])[list(found)]] = True
    return outliers, noise


def _from_medians(table: Floats) -> Floats:
    medians: Floats = np.array([[median(row)] for row in _without_gaps(table)])
    return table - medians


def _without_gaps(table: Floats) -> list[list[float]]:
    return [row[~np.isnan(row)].tolist() for row in table]


def _fit_shifts(values: Floats, shares: Floats, scores: Scores) -> tuple[Floats, Floats, int]:
    """What each run adds to its scores, by weighted least squares; the covariance; and its rank."""
    precisions = (shares > 0) / scores.variances[:, None] * scores.is_paired
    information = np.diag(precisions.sum(axis=0)) - precisions.T @ shares
    strengths, directions = np.linalg.eigh(information)
    # A shift of all runs alike cannot be told from the candidates, so it has no strength.
    known = strengths > 1e-12 * precisions.sum()
    covariance = directions[:, known] / strengths[known] @ directions[:, known].T
    offsets = values - (values * shares).sum(axis=1, keepdims=True)
    return covariance @ (precisions * offsets).sum(axis=0), covariance, int(known.sum())


@lru_cache(maxsize=256)
def critical_value(alpha: float, rivals: int, dof: float) -> float:
    """Dunnett's one-sided value: by chance, no rival leads by more, but for a share `alpha`."""
    from scipy import optimize, special  # It takes long to import, and only a ranking needs it.

    own = np.linspace(-8, 8, _NODES)
    # The ratio of the estimated noise to the true one, at quantiles that reach into its tails.
    ratio = np.sqrt(special.chdtri(dof, special.ndtr(own).clip(1e-15, 1 - 1e-15)) / dof)
    weights = np.exp(-(own**2) / 2)
    weights /= weights.sum()

    def excess(critical: float) -> float:
        each_stays = special.log_ndtr(own[:, None] + critical * np.sqrt(2) * ratio)
        return float(weights @ -np.expm1(max(rivals, 1) * each_stays) @ weights) - alpha

    if excess(0) <= 0:
        return 0.0
    return math.sinh(optimize.brentq(lambda one: excess(math.sinh(one)), 0, 15, xtol=1e-5))


def _is_record(values: Floats) -> NDArray[np.bool_]:
    """Whether each value is greater than all before it."""
    return np.diff(np.maximum.accumulate(values), prepend=-np.inf) > 0


def _widest_gap(means: Floats, errors: Floats, rivals: NDArray[np.intp], critical: float) -> Floats:
    """For each candidate, the greatest bound on its distance from one of these rivals, or zero."""
    widest, everyone = np.zeros(len(means)), np.arange(len(means))
    for some in np.array_split(rivals, 1 + len(rivals) * len(means) // _PAIRS_AT_ONCE):
        gaps = means - means[some, None] + critical * np.hypot(errors, errors[some, None])
        widest = np.maximum(widest, (gaps * (everyone != some[:, None])).max(axis=0, initial=0))
    return widest
