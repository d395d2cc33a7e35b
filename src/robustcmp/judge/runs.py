"""Each run of a state, reduced to its centre and to the hints that the noise model reads."""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from robustcmp.judge.noise import Hints, averaged_scale
from robustcmp.model.measurements import Floats, Measurement, Summary, is_time
from robustcmp.stats.samples import drift, interquartile_mean, standard_error

FEWEST_SAMPLES = 5  # With fewer samples, NVBench itself states no deviation.
OUTER_SHARE = 0.02  # The fastest and the slowest time each leave out this share of the samples.
# The clock's sidecar is read only if the time drifts, and the clock is off, by this share.
NEGLIGIBLE_DRIFT = 0.002
# On a coarse timer or between two modes a quartile jumps, by about this share of the range.
QUARTILE_JUMP = 0.15
# Without quartiles, this share of the standard deviation stands in for the asymmetry.
ASYMMETRY_PER_DEVIATION = 0.2

_IQR_PER_DEVIATION = 1.35


class Basis(IntEnum):
    """What a centre is computed from, weakest first."""

    BARE_MEAN = 0
    MEAN = 1
    QUARTILES = 2
    SAMPLES = 3


class Run(NamedTuple):
    measurement: Measurement
    centre: float
    hints: Hints | None = None  # A bare mean gives none.
    ordered: Floats | None = None  # These are the samples, sorted.


def basis_of(measurement: Measurement) -> Basis | None:
    """The best that a measurement offers, or None if it has no usable time."""
    summary = measurement.summary
    if summary is None or summary.size == 0 or measurement.state.skip_reason is not None:
        return None
    times = measurement.times
    # Where the count is lost, NVBench's stating a deviation at all implies enough samples.
    if (summary.size or (FEWEST_SAMPLES if times is None else len(times))) >= FEWEST_SAMPLES:
        # The reader has checked the samples against the stated minimum.
        least = times.min() if times is not None and summary.minimum is None else summary.minimum
        if times is not None and is_time(least) and is_time(summary.mean):
            return Basis.SAMPLES
        if _quartiles(summary) and is_time(summary.mean):
            return Basis.QUARTILES
        if is_time(summary.mean) and _deviation(summary) is not None:
            return Basis.MEAN
    return Basis.BARE_MEAN if is_time(summary.mean) else None


def timed_runs(runs: Sequence[Measurement]) -> list[Measurement]:
    """The runs that have a time. Those without a spread are left out if others have one."""
    bases = [(basis_of(run), run) for run in runs]
    return [run for basis, run in bases if basis] or [r for basis, r in bases if basis is not None]


def common_basis(measurements: Iterable[Measurement]) -> Basis:
    """Centres of different kinds differ on skewed samples, so all runs take the weakest."""
    runs = list(measurements)
    basis = min(basis_of(run) or Basis.BARE_MEAN for run in runs)
    if basis is Basis.QUARTILES and not all(r.summary and _quartiles(r.summary) for r in runs):
        basis = Basis.MEAN
    if basis is Basis.MEAN and any(not r.summary or _deviation(r.summary) is None for r in runs):
        basis = Basis.BARE_MEAN
    return basis


def reduce_run(measurement: Measurement, basis: Basis, seed: int) -> Run:
    summary, times = measurement.summary, measurement.times
    assert summary is not None and summary.mean is not None
    hints, ordered = None, None
    if basis is Basis.SAMPLES and times is not None:
        ordered = times.copy()
        ordered.sort()
        hints = _hints_from_samples(measurement, summary.mean, times, ordered, seed)
    elif basis is not Basis.BARE_MEAN:
        hints = _hints_from_summary(measurement, summary, basis)
    centre = hints.centre if hints else summary.mean
    if measurement.state.is_averaged:
        hints = Hints(centre, centre, centre, averaged=averaged_scale(measurement, centre))
    return Run(measurement, centre, hints, ordered)


def _hints_from_samples(
    measurement: Measurement, mean: float, times: Floats, ordered: Floats, seed: int
) -> Hints:
    size, centre = len(ordered), interquartile_mean(ordered)
    outer = int(OUTER_SHARE * size)
    return Hints(
        centre,
        ordered.item(outer),
        ordered.item(~outer),
        min(standard_error(ordered, centre, seed), centre),
        ordered.item(~(size // 4)) - ordered.item(size // 4),
        abs(mean - centre),
        _drift(measurement, times, ordered, centre),
        *_host_hints(measurement, centre),
    )


def _drift(measurement: Measurement, times: Floats, ordered: Floats, centre: float) -> float:
    """A GPU that throttles drifts in the same way in each run, so the clock's part is taken out."""
    seen = drift(times, ordered)
    if seen > NEGLIGIBLE_DRIFT * centre and _may_throttle(measurement):
        clocks = measurement.frequencies
        if clocks is not None and 0 < clocks.min() < clocks.max():
            at_one_clock = times * (clocks / clocks.mean())
            seen = min(seen, drift(at_one_clock, np.sort(at_one_clock)))
    return min(seen, centre)


def _may_throttle(measurement: Measurement) -> bool:
    full = measurement.device and measurement.device.number("sm_default_clock_rate")
    clock = measurement.state.clock
    return not (full and clock) or abs(clock / full - 1) > NEGLIGIBLE_DRIFT


def _hints_from_summary(measurement: Measurement, summary: Summary, basis: Basis) -> Hints:
    assert summary.mean is not None
    size = max(summary.size or 0, FEWEST_SAMPLES)
    if basis is Basis.QUARTILES and (quartiles := _quartiles(summary)):
        centre, (first, _, third) = sum(quartiles) / 3, quartiles
        spread, asymmetry = third - first, abs(summary.mean - centre)
        fastest = min(summary.minimum, first) if is_time(summary.minimum) else first
        slowest = third + spread
        error = spread * math.hypot(size**-0.5, QUARTILE_JUMP)
    else:
        centre = fastest = slowest = summary.mean
        deviation = _deviation(summary) or 0.0
        spread, asymmetry = _IQR_PER_DEVIATION * deviation, ASYMMETRY_PER_DEVIATION * deviation
        error = deviation / math.sqrt(size)
    # The order of the samples is lost. Where the host takes part, they drift about as far as they
    # are skewed.
    unseen_drift = min(asymmetry, spread / 2, centre)
    own = centre, fastest, slowest, min(error, centre), spread, asymmetry, unseen_drift
    return Hints(*own, *_host_hints(measurement, centre))


def _host_hints(measurement: Measurement, centre: float) -> tuple[float | None, bool, float, float]:
    """The overhead, whether a GPU takes part, the CPU's share, and the share of the jitter."""
    state = measurement.state
    if state.device is None:
        return None, False, 1.0, 0.0
    overhead = state.overhead
    cpu_share = min(1.0, (overhead or centre) / centre) if measurement.timing == "cpu" else 0.0
    on_gpu, on_cpu = state.gpu and _deviation(state.gpu), state.cpu and _deviation(state.cpu)
    return overhead, True, cpu_share, min(1.0, on_gpu / on_cpu) if on_gpu and on_cpu else 0.0


def _quartiles(summary: Summary) -> tuple[float, float, float] | None:
    q1, median, q3 = summary.q1, summary.median, summary.q3
    if is_time(q1) and is_time(median) and is_time(q3) and q1 <= median <= q3:
        return q1, median, q3
    return None


def _deviation(summary: Summary) -> float | None:
    relative = summary.relative_stdev
    if relative is not None and summary.mean is not None and 0 <= relative * summary.mean < 1e30:
        return relative * summary.mean
    return summary.stdev if summary.stdev is not None and 0 <= summary.stdev < 1e30 else None
