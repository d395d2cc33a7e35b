"""Cutting series into levels: generously at first, then dropping each cut that noise explains."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, stdtr, stdtrit

from robustcmp.history.series import places
from robustcmp.history.series.fit import Fit, Noise
from robustcmp.history.series.segments import SHORTEST_SLOPE, Flags, Indices, Price, Ragged, ranges
from robustcmp.history.series.tables import Packed
from robustcmp.model.measurements import Floats

_OUTLIER = 4.0  # A value is clipped to this many deviations from its level.
_DEVIATION_PER_MEAN_DISTANCE = 1.25
_SLOPE_PRICE = 0.85  # of a cut's. A slope has no place to choose, and so fits less by chance.
_TAIL_SCALE = 0.67  # of the deviation that is left once the tails are clipped
_LASTING = 0.7  # A leap lasts if the levels differ by this share of it.
_LONG_LEVEL = 40  # So many values average out any tails.


class Levels(NamedTuple):
    fit: Fit
    noise: Noise
    raw: Floats  # the fit's values before they were clipped
    earliest: Indices  # for each cut, as in `Places`
    latest: Indices


def find_levels(table: Floats, risk: float) -> Levels:
    """Cut each row of the table, so that a flat one is cut or sloped with the chance `risk`."""
    packed = Packed.of(table)
    rough, real = packed.rough_noise(), packed.is_real
    rows, times, raw = np.nonzero(real)[0], packed.columns[real].astype(float), packed.values[real]
    calm = packed.without_spikes(rough)[real]
    series = Ragged(calm, times, rows)
    generous = rough**2 * (2 * np.log(series.sizes) + 4)

    def low_price(rows: Indices, sizes: Indices) -> Floats:
        price: Floats = _SLOPE_PRICE * generous[rows]
        return price

    cuts = series.merged(np.arange(len(raw) + 1), lambda rows, _: generous[rows], low_price)
    # The clipping, the places and the noise depend on one another, and settle within two rounds.
    quiet_rounds = 0
    while quiet_rounds < 2:
        cuts = places.moved(Fit.through(series, cuts, low_price), raw, rough, low_price)
        fitted = Fit.through(series, cuts, low_price).fitted
        residuals = calm - fitted
        spread = _DEVIATION_PER_MEAN_DISTANCE * series.total(np.abs(residuals)) / series.sizes
        reach = np.repeat(_OUTLIER * np.maximum(rough, spread), series.sizes)
        series = series.with_values(fitted + np.clip(residuals, -reach, reach))
        # A slope is allowed for before it is proven, or it would pass for correlated noise.
        fit = Fit.through(series, cuts, low_price)
        noise = fit.noise()
        critical = stdtrit(noise.freedom, risk / series.sizes / 2) ** 2
        cut_price, slope_price = _prices(noise, critical)
        worth = series.worth(cuts, cut_price, slope_price)
        # Correlated noise wanders, but does not leap. So it is no excuse for a leap that lasts.
        is_leap, allowance = _leaps(fit, noise, calm, critical * 2 * rough**2)
        worth[is_leap] *= allowance
        chance = _chance_of_straying(fit, noise, raw, is_leap)
        doubted = np.flatnonzero(chance > risk)
        worth[doubted] = np.minimum(worth[doubted], np.log(chance[doubted]) / np.log(risk))
        fewer = series.without_weakest(cuts, worth)
        quiet_rounds = quiet_rounds + 1 if len(fewer) == len(cuts) else 0
        cuts = fewer
    cuts, earliest, latest = places.agreed(
        Fit.through(series, cuts, slope_price), raw, noise.deviation
    )
    return Levels(Fit.through(series, cuts, slope_price), noise, raw, earliest, latest)


def _prices(noise: Noise, critical: Floats) -> tuple[Price, Price]:
    """What a cut and a slope must take from the sum of squares to pass a t-test."""

    def cut_price(rows: Indices, sizes: Indices) -> Floats:
        price: Floats = critical[rows] * noise.variance_of_sum(rows, sizes)
        return price

    return cut_price, lambda rows, sizes: _SLOPE_PRICE * cut_price(rows, sizes)


def _leaps(fit: Fit, noise: Noise, values: Floats, bars: Floats) -> tuple[Flags, Floats]:
    """The cuts between long levels at which the square of one difference passes its series' bar.

    With them comes the factor by which correlation raised the price of each.
    """
    inner = fit.series.inner(fit.cuts)
    at, rows = fit.cuts[inner], fit.series.rows[fit.cuts[inner]]
    sizes = np.minimum(at - fit.cuts[inner - 1], fit.cuts[inner + 1] - at)
    leap = values[at] - values[at - 1]
    lasts = (fit.at(inner, at) - fit.at(inner - 1, at)) * leap > _LASTING * leap**2
    found = (leap**2 > bars[rows]) & lasts & (sizes >= SHORTEST_SLOPE)
    is_leap = np.zeros(len(fit.cuts), bool)
    is_leap[inner[found]] = True
    rows, sizes = rows[found], sizes[found]
    return is_leap, noise.variance_of_sum(rows, sizes) / noise.deviation[rows] ** 2


def _chance_of_straying(fit: Fit, noise: Noise, raw: Floats, is_leap: Flags) -> Floats:
    """For each cut, the chance that its shorter side is only single runs that strayed together.

    A t-test would trust two odd nights in a row, for it knows nothing of heavy tails.
    """
    series, cuts, sizes = fit.series, fit.cuts, np.diff(fit.cuts)
    inner = series.inner(cuts)
    ends_sooner = sizes[inner] <= sizes[inner - 1]
    short, long = inner - ~ends_sooner, inner - ends_sooner
    jump = np.abs(fit.at(short, cuts[inner]) - fit.at(long, cuts[inner]))
    is_bend = (2 * jump < np.abs(fit.slopes[long]) * sizes[long]) & (sizes[short] >= SHORTEST_SLOPE)
    asked = (sizes[short] < _LONG_LEVEL) & ~is_bend
    inner, short, long = inner[asked], short[asked], long[asked]
    rows, size = series.rows[cuts[inner]], sizes[short]

    # Three quarters of the shorter side lie at least `reach` from the other side's level.
    indices, owners = ranges(cuts[short], cuts[short + 1])
    away = raw[indices] - fit.at(long[owners], cuts[inner][owners])
    sign = np.where(np.bincount(owners, away, len(size)) < 0, -1, 1)
    away *= sign[owners]
    nearer = size // 4
    reach = away[np.lexsort((away, owners))][np.cumsum(size) - size + nearer]

    # A single run strays that far as often as the tails say, or as this series has shown.
    indices, owners = ranges(series.bounds[rows], series.bounds[rows + 1])
    is_as_far = (raw - fit.fitted)[indices] * sign[owners] > 0.9 * reach[owners]
    share = np.maximum(
        stdtr(places.TAIL_FREEDOM, -reach / (_TAIL_SCALE * noise.deviation[rows])),
        np.bincount(owners, is_as_far, len(size)) / series.sizes[rows],
    )
    r = noise.correlation[rows] * np.where(is_leap[inner], 0.5, 1)  # A leap may yet fade.
    independent = (1 + (size - 1) * (1 - r) / (1 + r)) / size
    is_newest = series.is_bound[cuts[short + 1]]
    occasions = np.where(is_newest, 1, series.sizes[rows])
    chance = np.zeros(len(cuts))
    chance[inner] = np.minimum(occasions * bdtrc(size - nearer - 1, size, share) ** independent, 1)
    chance[inner[is_newest & (size == 1)]] = 1
    return chance
