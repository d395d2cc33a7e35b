"""Which candidates may be the best: Hsu's multiple comparisons with the best.

A candidate's score is a weighted mean of its log times, so lower is better. The steps are:

1. Take out what each run did to all the candidates in it, as when the machine warmed up.
2. Scale the noise that single runs suggest by one factor, which all the repeated runs measure.
3. Hold each difference against Dunnett's critical value, which allows for the number of rivals.

A candidate is tied if no rival beats it by that test. The tied ones hold the true best at the
confidence, and the intervals for the distances from the best all hold together.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Floats

_SWEEPS = 50  # of the fit of candidates and runs, which converges within a few
_LEAST_VARIANCE = 1e-12  # Runs that agree exactly still have a finite test.
_NODES = 160  # along each of the two integrals behind the critical value
_PAIRS_AT_ONCE = 1 << 20


class Scores(NamedTuple):
    """A row for each candidate and a column for each run, with NaN where it did not take part."""

    values: Floats
    variances: Floats  # For each candidate, the variance of one score that its runs suggest.
    dof: float  # The degrees of freedom of that suggestion.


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
    values, variances, prior_dof = scores
    present = ~np.isnan(values)
    runs, entrants = present.sum(axis=1), present.sum(axis=0)
    filled, shifts = np.nan_to_num(values), np.zeros(values.shape[1])
    for _ in range(_SWEEPS):
        means = ((filled - shifts) * present).sum(axis=1) / runs
        shifts = ((filled - means[:, None]) * present).sum(axis=0) / np.maximum(entrants, 1)
        shifts[entrants < 2] = 0  # A run of one candidate cannot be told from that candidate.
    squares = (((filled - means[:, None] - shifts) * present) ** 2).sum(axis=1)
    fitted = len(runs) + min(int((entrants > 1).sum()), int((entrants > 0).sum()) - 1)
    dof = max(int(present.sum()) - fitted, 0)
    if not prior_dof + dof:
        raise RobustcmpError("these times come without a spread, so ranking needs repeated runs")
    usual = variances * (prior_dof + (squares / variances).sum()) / (prior_dof + dof)
    # A candidate's own few runs can show that it is noisier than the rest, but not that it is not.
    own = (prior_dof * usual + squares) / np.maximum(prior_dof + runs - 1, 1)
    return means, np.sqrt(np.maximum(usual, own).clip(_LEAST_VARIANCE) / runs), prior_dof + dof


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

    return float(optimize.brentq(excess, 0, 1e6)) if excess(0) > 0 else 0.0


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
