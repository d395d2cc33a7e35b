"""Each run of a state, reduced to its centre, that centre's error and its inferred noise."""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from robustcmp.model.measurements import Floats, Measurement, Summary, is_time
from robustcmp.noise import model as noise
from robustcmp.stats.resample import interquartile_mean, resample_centres, stand_in_replicates

FEWEST_SAMPLES = 5  # with fewer, NVBench itself states no deviation
_QUARTILE_JUMP = 0.15  # of the IQR: on a coarse timer or between two modes, quartiles jump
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
    shifts: Floats  # of the log centre, in each bootstrap replicate
    # All three are relative to the centre.
    error: float = 0.0  # from sampling within the run
    device_noise: float | None = None  # between runs; None where the run gives no hint
    host_noise: float = 0.0
    ordered: Floats | None = None
    is_steady: bool = False  # no drift or wait: at most the mix of its modes hints at the host


def basis_of(measurement: Measurement) -> Basis | None:
    """The best that a measurement offers; None if it has no usable time."""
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
        if is_time(summary.mean) and _deviation(measurement) is not None:
            return Basis.MEAN
    return Basis.BARE_MEAN if is_time(summary.mean) else None


def common_basis(measurements: Iterable[Measurement]) -> Basis:
    """Centres of different kinds differ on skewed samples, so all runs take the weakest."""
    runs = list(measurements)
    basis = min(basis_of(run) or Basis.BARE_MEAN for run in runs)
    if basis is Basis.QUARTILES and not all(
        run.summary and _quartiles(run.summary) for run in runs
    ):
        basis = Basis.MEAN
    if basis is Basis.MEAN and any(_deviation(run) is None for run in runs):
        basis = Basis.BARE_MEAN
    return basis


def reduce_run(measurement: Measurement, basis: Basis, seed: int) -> Run:
    summary, times, ordered = measurement.summary, measurement.times, None
    assert summary is not None and summary.mean is not None
    if basis is Basis.BARE_MEAN:
        return Run(measurement, summary.mean, stand_in_replicates(0))
    size = max(summary.size or (0 if times is None else len(times)), FEWEST_SAMPLES)
    if basis is Basis.SAMPLES and times is not None:
        ordered = times.copy()
        ordered.sort()
        centre = interquartile_mean(ordered)
        shifts = np.log(resample_centres(ordered, seed) / centre)
        moves = noise.movement(times, ordered)
    else:
        centre, error, deviation = _from_summary(measurement, basis, size)
        shifts, moves = stand_in_replicates(error / centre), noise.movement_from_spread(deviation)
    # A bootstrap of few samples is too narrow, much as a normal interval is beside Student's.
    error = math.sqrt(shifts.dot(shifts) / len(shifts) * (size + 1) / (size - 4))
    device, host, steady = _noises(measurement, centre, moves)
    return Run(measurement, centre, shifts, error, device / centre, host / centre, ordered, steady)


def _from_summary(measurement: Measurement, basis: Basis, size: int) -> tuple[float, float, float]:
    """A centre, its error, and the deviation of the samples."""
    summary = measurement.summary
    assert summary is not None and summary.mean is not None
    if basis is Basis.QUARTILES and (quartiles := _quartiles(summary)):
        iqr = quartiles[2] - quartiles[0]
        error = iqr * math.hypot(size**-0.5, _QUARTILE_JUMP)
        return sum(quartiles) / 3, error, iqr / _IQR_PER_DEVIATION
    deviation = _deviation(measurement) or 0.0
    return summary.mean, deviation / math.sqrt(size), deviation


def _noises(
    measurement: Measurement, centre: float, moves: noise.Movement
) -> tuple[float, float, bool]:
    """The device's and the host's part of the noise between runs, and whether it is steady."""
    if measurement.state.device is None:
        return 0.0, noise.cpu_noise(centre, moves), False
    overheads = measurement.state.overhead, measurement.usual_overhead
    device = noise.device_noise(centre, moves.wander, noise.extra_overhead(*overheads))
    is_wide = moves.wander > noise.HOST_WANDER / 2 and not moves.is_even
    if is_wide and (frequencies := measurement.frequencies) is not None and frequencies.all():
        at_one_clock = measurement.times * (frequencies / frequencies.mean())
        moves = min(moves, noise.movement(at_one_clock, np.sort(at_one_clock)))
    waits = noise.synchronises(*overheads)
    host = noise.host_noise(centre, moves, is_certain=waits)
    if measurement.timing == "cpu":  # the host's overhead comes on top of the GPU's time
        host = math.hypot(host, noise.CPU_NOISE * (measurement.state.overhead or centre))
    return device, host, not (waits or moves.drift or measurement.timing == "cpu")


def _quartiles(summary: Summary) -> tuple[float, float, float] | None:
    q1, median, q3 = summary.q1, summary.median, summary.q3
    if is_time(q1) and is_time(median) and is_time(q3) and q1 <= median <= q3:
        return q1, median, q3
    return None


def _deviation(measurement: Measurement) -> float | None:
    summary = measurement.summary
    if summary is None:
        return None
    relative = summary.relative_stdev
    derived = None if relative is None or summary.mean is None else relative * summary.mean
    return next((x for x in (derived, summary.stdev) if x is not None and 0 <= x < 1e30), None)
