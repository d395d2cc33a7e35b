"""Change points in many series at once.

A series is the logarithm of a benchmark's times. It is modelled as a few levels, plus noise that
has heavy tails, may be correlated from point to point, and changes over the months.

1. Noise. The deviation at each value comes from the 30 differences between neighbours around it.
   A step is only one of those, and a noisy month says nothing about a quiet one.
2. Candidates. Every value starts as a segment. Neighbouring segments are merged from the bottom
   up, until each change point gains more than a penalty. This leaves too many.
3. Location. A change point moves to where it is likeliest under Student's t. Every location that
   is a twentieth as likely stays in its range.
4. Tests. The weakest change points are dropped, and the others located again, until each passes
   two tests:
   - The trimmed means on its two sides differ, in windows of some length, by more than the noise
     explains. Correlated noise moves long windows apart, so each length has its own allowance.
   - Its shorter side is not a run of outliers, given how often the values around it lie as far.
5. Drift. A change point is gradual if a line fits the values around it better than a step does.
   The segments beside it then get a slope.
6. The newest value. If it stands apart, it has no say in the earlier change points. It starts a
   segment of its own if it lies far beyond both the noise and the series' past outliers.

All the series lie end to end in one array, so each stage takes a time linear in their length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, stdtr, stdtrit

from robustcmp.model.measurements import Floats
from robustcmp.stats.arrays import Flags, Indices, row_medians, trimmed_means, windows

LEAST_NOISE = 2e-4  # Exact values, such as counts of bytes, still need a scale.

_BLOCK = 100_000  # Series are fitted this many values at a time, which bounds the memory.
_NOISE_WINDOW = 30
_NOISE_STRIDE = 5  # This many neighbouring values share one estimate of the noise.
_LARGEST_DIFFERENCE = 3.0  # A difference beyond this many upper quartiles is a step or an outlier.
_DOF_PER_DIFFERENCE = 0.7  # Neighbouring differences share a value, so each counts for less.
_APART = 3.5  # This many deviations make a candidate.
_WINDOWS = (4, 8, 16, 32, 128, 512)  # Short ones show a sharp step, and long ones a small one.
_DEVIATION_PER_MAD, _DEVIATION_PER_RANGE = 1.48, 0.74  # The range is the interquartile one.
# Single runs stray like Student's t, whose scale is a share of the deviation without outliers.
_TAIL_DOF, _TAIL_SCALE = 3, 0.75
_NEARBY = 24  # This many values tell the level beside a change point, and are no run of outliers.
_RISK_IF_EXPECTED = 0.2  # A needless change point at a new machine only costs some precision.
_PLAUSIBLE = 20  # A location stays in the range unless it is this many times less likely.
_TRIMMED_EFFICIENCY = 0.83  # A trimmed mean is as precise as the mean of this share of the values.
# A jump is beyond this many deviations, and this many times the largest of the recent outliers.
_JUMP, _BEYOND_OUTLIERS, _RECENT = 7.0, 2.0, 100
_PRIOR_WEIGHT = 12  # A prior counts in full in a series of this many values, and less in a longer.


class ChangePoint(NamedTuple):
    """A move of one series' level. It names columns of the table."""

    row: int
    column: int  # The first value at the new level is here.
    since: int  # The move happened after this column,
    by: int  # and by this one.
    start: int  # The segment before the move starts here,
    end: int  # and the one after it ends here.
    is_gradual: bool
    before: float  # These are the levels at `since` and at `by`.
    after: float
    variance: float  # This is the variance of their difference.
    rise: float  # This is the difference between the means of those two segments.


class Fit(NamedTuple):
    """Tables of the shape of the given one, with NaN in its gaps, and the change points."""

    levels: Floats
    counts: Floats  # This many independent values would tell the level as precisely.
    noise: Floats  # This is the deviation of a single value.
    change_points: list[ChangePoint]


def fit_levels(
    table: Floats,
    risk: float,
    expected: Sequence[int] = (),
    prior_noise: Floats | None = None,
    is_wanted: Flags | None = None,
) -> Fit:
    """Fit each row, which may have NaN for gaps. A flat one is split with the chance `risk`.

    A change point in one of the `expected` columns needs far less proof, as nobody searched for it.
    A row's `prior_noise` is known from elsewhere, and guards it from false jumps while it is short.
    Rows that are not wanted may be left unfitted, which changes the fit of no other.
    """
    priors = np.zeros(len(table)) if prior_noise is None else prior_noise
    levels, counts, noise = np.full((3, *table.shape), np.nan)
    fit = Fit(levels, counts, noise, [])
    typical = _TypicalAllowances({}, {})
    for rows in filter(len, _blocks(table, is_wanted)):
        series = _Series(table[rows], expected)
        bounds, allowances = _tested(series, _candidates(series), risk, typical)
        bounds = _with_jumps(series, bounds, risk, priors[rows])
        series.clip_pairs(bounds)
        is_gradual = _is_gradual(series, bounds)
        cells = rows[series.rows], series.columns
        fitted = _levels(series, bounds, is_gradual, allowances)
        (levels[cells], counts[cells]), noise[cells] = fitted, series.noise
        fit.change_points.extend(_change_points(series, bounds, is_gradual, *fitted, rows))
    return fit


def _blocks(table: Floats, is_wanted: Flags | None) -> list[Indices]:
    """The rows that have values. The first block is an even sample of them, wanted or not."""
    known = np.flatnonzero(~np.isnan(table).all(axis=1))
    sample = known[:: table.size // _BLOCK + 1]
    rest = np.setdiff1d(known if is_wanted is None else known[is_wanted[known]], sample)
    return [sample, *np.array_split(rest, len(rest) * table.shape[1] // _BLOCK + 1)]


def noise_dof(sizes: Indices, span: Indices | int = 0) -> Floats:
    """The degrees of freedom of the noise over `span` values, in series of these sizes."""
    dof: Floats = 2 + _DOF_PER_DIFFERENCE * np.minimum(sizes - 2, _NOISE_WINDOW + span)
    return dof


class _TypicalAllowances(NamedTuple):
    """By the length of window, the median allowance and the number of series that it is from.

    The first block fills these in, so a series' fit does not depend on the block that it is in.
    """

    in_values: dict[int, tuple[float, int]]
    in_residuals: dict[int, tuple[float, int]]


class _Sides(NamedTuple):
    """For each change point, the values from `start` up to it, and those from it up to `end`."""

    start: Indices
    at: Indices
    end: Indices

    @staticmethod
    def of(bounds: Indices, inner: Indices) -> "_Sides":
        return _Sides(bounds[inner - 1], bounds[inner], bounds[inner + 1])

    @property
    def before(self) -> tuple[Indices, Indices]:
        return self.start, self.at

    @property
    def after(self) -> tuple[Indices, Indices]:
        return self.at, self.end

    @property
    def shorter(self) -> Indices:
        sizes: Indices = np.minimum(self.at - self.start, self.end - self.at)
        return sizes

    def within(self, reach: Indices | int) -> "_Sides":
        start, end = np.maximum(self.start, self.at - reach), np.minimum(self.end, self.at + reach)
        return _Sides(start, self.at, end)


class _Series:
    """The rows of a table end to end, without their gaps.

    Segments are given by `bounds`: the index of each one's first value, and last the number of all
    values. The bounds that do not start a series are the change points.
    """

    def __init__(self, table: Floats, expected: Sequence[int]) -> None:
        self.rows, self.columns = np.nonzero(~np.isnan(table))
        self.values = values = table[self.rows, self.columns]
        self.is_expected = np.isin(np.arange(table.shape[1]), expected)[self.columns]
        self.sizes = np.bincount(self.rows)
        self.ends = np.cumsum(self.sizes)
        self.starts = self.ends - self.sizes
        self.positions = np.arange(len(values)) - self.starts[self.rows]
        # Ties are broken in a scattered order, or equal values would be merged one at a time.
        self.tie_breaks = 1e-6 * (np.arange(table.shape[1]) * 0.618034 % 1)[self.positions]
        self.noise = _local_noise(self)
        self._variance_sums = _running_sums(self.noise**2)
        # Plain means need values in which no lone spike stands far beyond both its neighbours.
        earlier, later = np.roll(values, 1), np.roll(values, -1)
        earlier[self.starts], later[self.ends - 1] = values[self.starts], values[self.ends - 1]
        low, high = np.minimum(earlier, later), np.maximum(earlier, later)
        self.clipped = np.clip(values, low - self.noise, high + self.noise)

    def clip_pairs(self, bounds: Indices) -> None:
        """A mean of two values trims none, so a spike would set the level of such a segment."""
        sizes = np.diff(bounds)
        self.values = np.where(np.repeat(sizes == 2, sizes), self.clipped, self.values)

    def inner(self, bounds: Indices) -> Indices:
        """Which of the bounds are change points."""
        return np.flatnonzero(self.positions[bounds[:-1]])

    def sides(self, bounds: Indices) -> _Sides:
        return _Sides.of(bounds, self.inner(bounds))

    def is_newest(self, indices: Indices) -> Flags:
        flags: Flags = indices == self.ends[self.rows[indices]] - 1
        return flags

    def occasions(self, first: Indices, end: Indices) -> Indices:
        """At how many locations noise could have made this segment: one, if it is the latest."""
        rows = self.rows[first]
        return np.where(end >= self.ends[rows] - 1, 1, self.sizes[rows])

    def means(self, starts: Indices, ends: Indices) -> Floats:
        return self.means_and_ranges(starts, ends)[0]

    def means_and_ranges(self, starts: Indices, ends: Indices) -> tuple[Floats, Floats]:
        """The trimmed mean and the interquartile range of each window."""
        means, ranges = np.empty((2, len(starts)))
        # Windows of like length go together, which keeps the tables full.
        classes = np.log2(ends - starts).astype(int) // 2
        for own in (classes == one for one in np.flatnonzero(np.bincount(classes))):
            means[own], ranges[own] = trimmed_means(self.values, starts[own], ends[own])
        return means, ranges

    def variances(self, starts: Indices, ends: Indices) -> Floats:
        """The variances of the means of these windows, if the noise were independent."""
        sums = self._variance_sums[ends] - self._variance_sums[starts]
        variances: Floats = np.maximum(sums, LEAST_NOISE**2) / (ends - starts) ** 2
        return variances

    def residuals(self, bounds: Indices, is_wanted: Flags | None = None) -> Floats:
        """The values less the means of their segments, in all series or in the wanted ones."""
        starts, ends, values = bounds[:-1], bounds[1:], self.values
        if is_wanted is not None:
            own = is_wanted[self.rows[starts]]
            starts, ends, values = starts[own], ends[own], values[is_wanted[self.rows]]
        return values - np.repeat(self.means(starts, ends), ends - starts)


def _running_sums(values: Floats) -> Floats:
    return np.cumsum(np.append(0.0, values))


def _local_noise(series: _Series) -> Floats:
    is_first = series.positions % _NOISE_STRIDE == 0
    rows = series.rows[is_first]
    lasts = series.ends[rows] - 1
    starts = np.flatnonzero(is_first) + (_NOISE_STRIDE - _NOISE_WINDOW) // 2
    starts = np.maximum(np.minimum(starts, lasts - _NOISE_WINDOW), series.starts[rows])
    squares = np.diff(series.values, append=0) ** 2
    ends = np.minimum(starts + _NOISE_WINDOW, lasts)
    around = np.sort(windows(squares, starts, ends))
    # The median would overlook a second mode.
    quartiles = around[np.arange(len(rows)), np.maximum(ends - starts - 1, 0) * 3 // 4]
    typical = np.fmax(quartiles, LEAST_NOISE**2)
    is_noise = around <= _LARGEST_DIFFERENCE**2 * typical[:, None]
    variances = around.sum(axis=1, where=is_noise) / np.maximum(2 * is_noise.sum(axis=1), 1)
    noise: Floats = np.maximum(np.sqrt(variances), LEAST_NOISE)[np.cumsum(is_first) - 1]
    return noise


def _candidates(series: _Series) -> Indices:
    sums, bounds = _running_sums(series.clipped), np.arange(len(series.values) + 1)
    while True:
        means = np.diff(sums[bounds]) / np.diff(bounds)
        variances = series.variances(bounds[:-1], bounds[1:])
        gains = (means - np.roll(means, 1)) ** 2 / (variances + np.roll(variances, 1))
        gains[np.searchsorted(bounds, series.starts)] = np.inf
        weakest = _weakest(series, bounds, gains / _APART**2)
        if not len(weakest):
            return bounds
        bounds = np.delete(bounds, weakest)


def _weakest(series: _Series, bounds: Indices, strengths: Floats) -> Indices:
    """Which bounds to drop: those of a strength under one, unless a neighbour is weaker still.

    There is a strength for the start of each segment. It is infinite where a series starts.
    """
    ranks = strengths + series.tie_breaks[bounds[:-1]]
    is_weakest = (strengths < 1) & (ranks < np.roll(ranks, 1)) & (ranks <= np.roll(ranks, -1))
    return np.flatnonzero(is_weakest)


def _locations(series: _Series, sides: _Sides) -> tuple[Indices, Floats]:
    """Each change point's earliest location, and the log likelihood of each one from there on."""
    start, at, end = sides.within(_NEARBY)
    # A change point does not pass the middle of a segment, so it cannot meet its neighbour.
    first, last = (start + at) // 2 + 1, np.maximum((at + end - 1) // 2, at)
    values = windows(series.values, first - 1, last)
    before, after = (
        np.log1p(((values - level[:, None]) / series.noise[at, None]) ** 2 / _TAIL_DOF)
        for level in (series.means(start, at), series.means(at, end))
    )
    likelihoods = np.cumsum(after - before, axis=1) * (_TAIL_DOF + 1) / 2
    likelihoods[np.isnan(likelihoods)] = -np.inf
    return first, likelihoods - likelihoods.max(axis=1, keepdims=True)


def _tested(
    series: _Series, bounds: Indices, risk: float, typical: _TypicalAllowances
) -> tuple[Indices, Floats]:
    """The candidates that pass both tests, and the allowances that they passed with."""
    # The shortest windows show correlation in the values themselves, wherever those do not leap.
    # Longer ones show it in the residuals, once most of the surplus candidates are gone.
    is_leap = np.abs(np.diff(series.clipped, prepend=0)) > _APART * np.sqrt(2) * series.noise
    least = _allowances(series, series.clipped, _WINDOWS[:1], np.cumsum(is_leap), typical.in_values)
    bounds = _pruned(series, bounds, least.repeat(len(_WINDOWS), axis=0), risk)
    residuals = series.residuals(bounds) + series.clipped - series.values
    shown = _allowances(series, residuals, _WINDOWS, series.rows, typical.in_residuals)
    allowances = np.maximum(least, shown)
    return _pruned(series, bounds, allowances, risk), allowances


def _pruned(series: _Series, bounds: Indices, allowances: Floats, risk: float) -> Indices:
    """Locate, test and drop, until no series loses another change point."""
    residuals, is_unsettled = np.empty(len(series.values)), np.ones(len(series.sizes), bool)
    while is_unsettled.any():
        inner = series.inner(bounds)
        chosen = inner[is_unsettled[series.rows[bounds[inner]]]]
        first, likelihoods = _locations(series, _Sides.of(bounds, chosen))
        bounds[chosen] = first + likelihoods.argmax(axis=1)
        sides = _Sides.of(bounds, chosen)
        is_tested = np.bincount(series.rows[sides.at], minlength=len(series.sizes)) > 0
        residuals[is_tested[series.rows]] = series.residuals(bounds, is_tested)
        risks = np.where(series.is_expected[sides.at], _RISK_IF_EXPECTED, risk)
        chances = np.maximum(
            _chance_of_noise(series, sides, risks, allowances),
            _chance_of_outliers(series, sides, risks, residuals),
        )
        chances[series.is_newest(sides.at)] = 0
        strengths = np.full(len(bounds) - 1, np.inf)
        strengths[chosen] = np.log(chances + 1e-300) / np.log(risks)
        weakest = _weakest(series, bounds, strengths)
        is_unsettled = np.isin(np.arange(len(series.sizes)), series.rows[bounds[weakest]])
        bounds = np.delete(bounds, weakest)
    return bounds


def _allowances(
    series: _Series,
    values: Floats,
    lengths: tuple[int, ...],
    stretches: Indices,
    typical: dict[int, tuple[float, int]],
) -> Floats:
    """By which factor neighbouring windows differ more than independent noise would make them.

    There is a row for each length of window, and a column for each series. Two windows count only
    if `stretches` gives their values one number. A series gets as much as it clearly shows, or as
    the typical series does. One that is too short for a length keeps the allowance before.
    """
    allowances, sums = np.ones((len(lengths), len(series.sizes))), _running_sums(values)
    for allowance, length in zip(allowances, lengths, strict=True):
        rows = np.flatnonzero(series.sizes >= 8 * length)
        if not len(rows):
            break
        at = series.starts[rows, None] + np.arange(length, series.sizes.max(), length // 2)
        is_inside = at + length <= series.ends[rows, None]
        at[~is_inside] = length
        steps = (sums[at + length] - 2 * sums[at] + sums[at - length]) / length
        steps[~is_inside | (stretches[at - length] != stretches[at + length - 1])] = np.nan
        steps -= row_medians(steps)[:, None]  # A steady drift is no noise.
        expected = 2 * np.sqrt(series.variances(at - length, at + length))
        own = _DEVIATION_PER_MAD * np.nan_to_num(row_medians(np.abs(steps) / expected))
        error = np.sqrt(length / series.sizes[rows])
        median, number = typical.setdefault(length, (np.median(own), len(rows)))
        allowance[rows] = np.maximum(own / (1 + 2 * error), median / (1 + error / np.sqrt(number)))
    return np.maximum.accumulate(np.maximum(allowances, 1), axis=0)


def _chance_of_noise(series: _Series, sides: _Sides, risks: Floats, allowances: Floats) -> Floats:
    """How likely the noise is to part two windows this far, at the length that shows it best."""
    # A side may scatter more than the local noise says, as at the edge of a noisy month.
    nearby = sides.within(_NEARBY)
    scatters = [
        (_DEVIATION_PER_RANGE * series.means_and_ranges(*window)[1]) ** 2
        for window in (nearby.before, nearby.after)
    ]
    chances = np.ones(len(sides.at))
    for length, allowance in zip(_WINDOWS, allowances, strict=True):
        # A much longer window adds nothing to a short side, nor to a change point that has passed.
        chosen = np.flatnonzero((4 * np.maximum(sides.shorter, 8) >= length) & (chances > risks))
        own = _Sides(*(part[chosen] for part in sides)).within(length)
        rows, size = series.rows[own.at], own.shorter
        variance = sum(
            np.maximum(
                series.variances(start, end) * allowance[rows] ** 2, scatter[chosen] / (end - start)
            )
            for (start, end), scatter in zip((own.before, own.after), scatters, strict=True)
        )
        step = series.means(*own.after) - series.means(*own.before)
        t = np.abs(step) / np.sqrt(variance / _TRIMMED_EFFICIENCY)
        chance = 2 * stdtr(noise_dof(series.sizes[rows], 2 * size), -t)
        occasions = np.maximum(series.occasions(*own.after) / size, size)
        chances[chosen] = np.minimum(chances[chosen], occasions * chance)
    return chances


def _chance_of_outliers(series: _Series, sides: _Sides, risks: Floats, residuals: Floats) -> Floats:
    """How likely the shorter side is to be single values that happened to stray together."""
    at, nearby = sides.at, sides.within(_NEARBY)
    is_later = sides.end - at <= at - sides.start
    first, last = np.where(is_later, nearby.after, nearby.before)
    level = series.values[at - is_later] - residuals[at - is_later]
    size, rows = last - first, series.rows[at]
    sign = np.where(series.means(first, last) < level, -1, 1)[:, None]
    away = sign * (windows(series.values, first, last) - level[:, None])
    # Three quarters of the shorter side lie at least this far from the other side's level.
    strays = size - (size - 1) // 4
    distance = np.sort(away)[np.arange(len(at)), size - strays]

    # The tails say how often a value lies that far. A side that scatters has wider ones.
    deviation = np.fmax(series.noise[at], row_medians(np.abs(np.diff(away))))
    share = stdtr(_TAIL_DOF, -distance / (_TAIL_SCALE * deviation))
    # The other side may show that it is more often. Look as far as it takes to meet three
    # outliers, if they are common enough to explain the run.
    occasions = series.occasions(first, last)
    reach = np.clip(3 * (occasions / risks) ** (1 / strays), _NEARBY, 2 * _RECENT).astype(int)
    earliest = np.where(is_later, np.maximum(at - reach, series.starts[rows]), at)
    latest = np.where(is_later, at, np.minimum(at + reach, series.ends[rows]))
    outliers = (sign * windows(residuals, earliest, latest) > 0.75 * distance[:, None]).sum(axis=1)
    # A count of one or two may well understate their rate, so it is raised by about a half.
    share = np.maximum(share, np.sqrt(outliers * (outliers + 1)) / (latest - earliest + 1))
    chances = occasions * bdtrc(strays - 1, size, share)
    return np.where(size == 1, 1.0, np.where(size < _NEARBY, chances, 0.0))


def _with_jumps(series: _Series, bounds: Indices, risk: float, priors: Floats) -> Indices:
    """The bounds, in which the newest values are a segment only if they jumped."""
    inner = series.inner(bounds)
    apart = inner[series.is_newest(bounds[inner])]
    residuals, newest = series.residuals(bounds), series.ends - 1
    at = bounds[apart]
    residuals[at] = series.values[at] - series.means(bounds[apart - 1], at)
    bounds = np.delete(bounds, apart)
    # These are the latest residuals from the newest back, signed so that the newest is positive.
    indices = newest[:, None] - np.arange(_RECENT)
    latest = residuals.take(indices, mode="clip") * np.sign(residuals[newest, None])
    latest[indices < series.starts[:, None]] = 0
    # Values that jumped just before the newest belong to its jump, and do not explain it.
    noise = series.noise[newest]
    is_in_jump = np.logical_and.accumulate(latest > _APART * noise[:, None], axis=1)
    outlier = np.where(is_in_jump, 0, latest).max(axis=1)
    deviations = np.maximum(_JUMP, -stdtrit(noise_dof(series.sizes), risk))
    noise = np.fmax(noise, priors * np.sqrt(_PRIOR_WEIGHT / series.sizes))
    is_jump = latest[:, 0] > np.maximum(deviations * noise, _BEYOND_OUTLIERS * outlier)
    firsts = series.ends - is_in_jump.sum(axis=1)
    is_jump &= firsts > bounds[np.searchsorted(bounds, newest, "right") - 1]
    return np.union1d(bounds, firsts[is_jump])


def _is_gradual(series: _Series, bounds: Indices) -> Flags:
    sides = series.sides(bounds)
    at, reach = sides.at, sides.shorter
    before, after = series.means(at - reach, at), series.means(at, at + reach)
    rise = (after - before)[:, None]
    values = windows(series.values, at - reach, at + reach) - (before + after)[:, None] / 2
    times = (np.arange(values.shape[1]) + 0.5) / reach[:, None] - 1
    line, step = (
        np.nansum(np.abs(values - rise * shape), axis=1) for shape in (times, np.sign(times) / 2)
    )
    # The step was free to choose its location, which flatters it.
    is_gradual: Flags = (line < step + series.noise[at]) & (reach > 2)
    return is_gradual


def _levels(
    series: _Series, bounds: Indices, is_gradual: Flags, allowances: Floats
) -> tuple[Floats, Floats]:
    """The level at each value, and how many independent values it is worth."""
    starts, ends, sizes = bounds[:-1], bounds[1:], np.diff(bounds)
    means, rises = series.means(starts, ends), np.zeros(len(sizes))
    gradual = series.inner(bounds)[is_gradual]
    step = means[gradual] - means[gradual - 1]
    for side in gradual - 1, gradual:
        middles = starts[side] + sizes[side] // 2
        rise = 2 * (series.means(middles, ends[side]) - series.means(starts[side], middles))
        rises[side] = np.clip(rise, np.minimum(step, 0), np.maximum(step, 0))
    segments = np.repeat(np.arange(len(sizes)), sizes)
    times = (np.arange(len(segments)) - starts[segments] + 0.5) / sizes[segments] - 0.5
    lengths = np.minimum(np.searchsorted(_WINDOWS, sizes), len(_WINDOWS) - 1)
    levels = means[segments] + rises[segments] * times
    # Correlation makes a level less certain, and so does a second mode that the noise overlooks.
    distances = np.bincount(segments, np.abs(series.clipped - levels) / series.noise) / sizes
    widening = np.maximum(allowances[lengths, series.rows[starts]], distances)
    # The end of a line varies four times as much as its middle.
    counts = _TRIMMED_EFFICIENCY * sizes / widening**2 / np.where(rises, 4, 1)
    return levels, counts[segments]


def _change_points(
    series: _Series,
    bounds: Indices,
    is_gradual: Flags,
    levels: Floats,
    counts: Floats,
    rows: Indices,
) -> list[ChangePoint]:
    start, at, end = sides = series.sides(bounds)
    first, likelihoods = _locations(series, sides)
    is_plausible = likelihoods > -np.log(_PLAUSIBLE)
    earliest = np.minimum(first + is_plausible.argmax(axis=1), at)
    latest = np.maximum(first + is_plausible.cumsum(axis=1).argmax(axis=1), at)
    since = np.where(is_gradual, at - sides.shorter, earliest - 1)
    by = np.where(is_gradual, at + sides.shorter - 1, latest)
    # A long segment may hide moves that noise left unproven, so a step is measured nearby.
    nearby, residuals = sides.within(_NOISE_WINDOW), series.values - levels
    before, after = (
        levels[index] + np.where(is_gradual, 0, trimmed_means(residuals, *window)[0])
        for index, window in ((since, nearby.before), (by, nearby.after))
    )
    variances = sum(
        series.noise[one] ** 2 / np.minimum(counts[one], _NEARBY) for one in (since, by)
    )
    rises = series.means(*sides.after) - series.means(*sides.before)
    columns = (series.columns[indices] for indices in (at, since, by, start, end - 1))
    parts = rows[series.rows[at]], *columns, is_gradual, before, after, np.asarray(variances), rises
    return list(map(ChangePoint, *(part.tolist() for part in parts)))
