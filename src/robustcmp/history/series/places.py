"""Where exactly each cut lies."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robustcmp.history.series.fit import Fit
from robustcmp.history.series.segments import Indices, Price, lowest_in_each, ranges
from robustcmp.model.measurements import Floats

TAIL_FREEDOM = 3  # Student's t with this freedom describes how single runs stray.
_REACH = 12  # values on either side, within which a cut may move at a time
_PLAUSIBLE = 20  # A place stays open unless it is this many times less likely than the best.


class Places(NamedTuple):
    """For each cut, the index of the first value after it: at best, at the earliest and latest."""

    cuts: Indices
    earliest: Indices
    latest: Indices


def _misfits(
    fit: Fit, chosen: Indices, lows: Indices, highs: Indices, raw: Floats, scale: Floats
) -> tuple[Indices, Indices, Floats]:
    """The places from low to high for each chosen cut, whose they are, and how ill each fits.

    That is minus its log likelihood, with heavy tails so that no outlier draws a step away.
    """
    at = fit.cuts[chosen]
    places, owners = ranges(np.maximum(lows, at - _REACH), np.minimum(highs, at + _REACH) + 1)
    unit = scale[fit.series.rows[places]] ** 2 * TAIL_FREEDOM
    before, after = (
        np.log1p((raw[places - 1] - fit.at(chosen[owners] + side, places - 1)) ** 2 / unit)
        for side in (-1, 0)
    )
    misfits = np.cumsum(before - after) * (TAIL_FREEDOM + 1) / 2
    return places, owners, misfits - misfits[lowest_in_each(misfits, owners)][owners]


def moved(fit: Fit, raw: Floats, scale: Floats, slope_price: Price) -> Indices:
    """The cuts, each moved to its best place between its neighbours."""
    cuts = fit.cuts.copy()
    fit = replace(fit, cuts=cuts)
    for chosen in fit.series.alternate(cuts):
        # Where a slope begins or ends, the line itself depends on the place.
        is_bend = (fit.slopes[chosen - 1] != 0) | (fit.slopes[chosen] != 0)
        bends, steps = chosen[is_bend], chosen[~is_bend]
        cuts[bends] = fit.series.best_places(cuts[bends - 1], cuts[bends + 1], slope_price)
        lows, highs = cuts[steps - 1] + 1, cuts[steps + 1] - 1
        places, owners, misfits = _misfits(fit, steps, lows, highs, raw, scale)
        cuts[steps] = places[lowest_in_each(misfits, owners)]
    return cuts


def agreed(fit: Fit, raw: Floats, scale: Floats) -> Places:
    """The cuts, with each doubtful one drawn to a point at which other series step the same way."""
    result = Places(fit.cuts.copy(), fit.cuts.copy(), fit.cuts.copy())
    inner = fit.series.inner(fit.cuts)
    if not len(inner):
        return result
    before, at, after = fit.cuts[inner - 1], fit.cuts[inner], fit.cuts[inner + 1]
    # No cut may meet its neighbour, or leave the newest value by itself.
    lows, highs = (before + at) // 2 + 1, np.maximum((at + after - 1) // 2, at)
    places, owners, misfits = _misfits(fit, inner, lows, highs, raw, scale)
    chances = np.exp(-misfits)
    chances /= np.bincount(owners, chances)[owners]
    rises = fit.at(inner, at) > fit.at(inner - 1, at)
    ballots = 2 * fit.series.times[places].astype(np.intp) + rises[owners]
    misfits -= np.log1p(np.bincount(ballots, chances)[ballots] - chances)
    best = lowest_in_each(misfits, owners)
    result.cuts[inner] = result.earliest[inner] = result.latest[inner] = places[best]
    is_open = misfits - misfits[best][owners] < np.log(_PLAUSIBLE)
    np.minimum.at(result.earliest, inner[owners[is_open]], places[is_open])
    np.maximum.at(result.latest, inner[owners[is_open]], places[is_open])
    return result
