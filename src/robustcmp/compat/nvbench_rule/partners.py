"""Whether each side's samples have close partners on the other side."""

import math

import numpy as np
from numpy.typing import NDArray

from robustcmp.model.measurements import Floats
from robustcmp.model.settings import Thresholds
from robustcmp.support import units


def shortfall(ref: Floats, cmp: Floats, limits: Thresholds) -> str | None:
    """How many have a partner, if that is too few on either side."""
    (ref_logs, ref_counts), (cmp_logs, cmp_counts) = _distinct(ref), _distinct(cmp)
    ref_shares = _partnered(ref_logs, ref_counts, cmp_logs, limits)
    cmp_shares = _partnered(cmp_logs, cmp_counts, ref_logs, limits)
    samples, values = map(min, ref_shares, cmp_shares)
    if samples >= limits.sample_coverage and values >= limits.support_coverage:
        return None
    return (
        f"{units.percent(samples)} of the samples and {units.percent(values)} of the distinct "
        f"values do, where SAME takes {units.percent(limits.sample_coverage)} and "
        f"{units.percent(limits.support_coverage)}"
    )


def _distinct(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    distinct, counts = np.unique(values, return_counts=True)
    return np.log(distinct), counts


def _partnered(
    logs: Floats, counts: NDArray[np.intp], others: Floats, limits: Thresholds
) -> tuple[float, float]:
    """The shares of one side's samples, and of its distinct values, that have a partner."""
    fenced = np.concatenate(([-np.inf], others, [np.inf]))
    above = fenced.searchsorted(logs)
    is_near = np.minimum(fenced[above] - logs, logs - fenced[above - 1]) <= math.log1p(
        limits.centre
    )
    total = int(counts.sum())
    is_rare = counts < max(2, math.ceil(limits.rare * total))
    sets_aside = limits.rare and not is_rare.all()
    sets_aside = sets_aside and counts[is_rare].sum() / total <= limits.most_rare
    counted = is_near[~is_rare] if sets_aside else is_near
    return float(counts[is_near].sum() / total), float(counted.mean())
