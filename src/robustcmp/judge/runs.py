"""Each run of a state, reduced to its centre and to the features that the noise model reads."""

import math
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import compress
from typing import NamedTuple

import numpy as np

from robustcmp.judge.noise import Features
from robustcmp.model.measurements import (
    Floats,
    Measurement,
    RunSummary,
    SampleStatistics,
    Summary,
    is_time,
)
from robustcmp.stats.samples import SampleBatch

FEWEST_SAMPLES = 5  # With fewer samples, NVBench itself states no deviation.
OUTER_SHARE = 0.02  # The fastest and the slowest time each leave out this share of the samples.
# The clock's sidecar is read only if the time drifts, and the clock is off, by this share.
NEGLIGIBLE_DRIFT = 0.002
# On a coarse timer or between two modes a quartile jumps, by about this share of the range.
QUARTILE_JUMP = 0.15

_IQR_PER_DEVIATION = 1.35


class Basis(IntEnum):
    """What a centre is computed from, weakest first."""

    BARE_MEAN = 0
    MEAN = 1
    QUARTILES = 2
    SAMPLES = 3


class Run(NamedTuple):
    """A summary on the basis that all the runs of a pair share."""

    summary: RunSummary
    centre: float
    features: Features[float] | None = None  # A bare mean gives none.
    ordered: Floats | None = None  # These are the samples, sorted.


def summarize(measurement: Measurement, seed: int = 0) -> RunSummary:
    """Reduce a measurement to what the judge reads."""
    return summarize_all([measurement], seed)[0]


def summarize_all(measurements: Sequence[Measurement], seed: int = 0) -> list[RunSummary]:
    """The same for many, which is far faster than one by one."""
    is_sampled = list(map(has_samples, measurements))
    sampled = _sample_statistics(list(compress(measurements, is_sampled)), seed)
    return [
        _summary(one, next(sampled) if has_own else None)
        for one, has_own in zip(measurements, is_sampled, strict=True)
    ]


def _summary(measurement: Measurement, sampled: SampleStatistics | None) -> RunSummary:
    state, clock = measurement.state, measurement.state.clock
    if not clock and measurement.frequencies is not None:
        clock = float(measurement.frequencies.mean())
    if not sampled and state.sampled_summary(measurement.timing):
        sampled = state.sampled
    on_gpu, on_cpu = state.gpu and _deviation(state.gpu), state.cpu and _deviation(state.cpu)
    return RunSummary(
        timing=measurement.timing,
        stated=measurement.summary,
        sampled=sampled,
        uses_gpu=state.device is not None,
        overhead=state.overhead,
        jitter_share=min(1.0, on_gpu / on_cpu) if on_gpu and on_cpu else 0.0,
        clock=clock,
        is_averaged=state.is_averaged,
        processes=state.processes,
        processor_time=state.processor.summary.mean if state.processor else None,
        skip_reason=state.skip_reason,
        time_bound=state.time_bound,
        source=str(measurement.path or ""),
    )


def has_samples(measurement: Measurement) -> bool:
    """Whether it has enough samples to be judged by them, and each is a time."""
    times = measurement.times
    return (
        times is not None and len(times) >= FEWEST_SAMPLES and is_time(times.item(times.argmin()))
    )


def basis_of(run: RunSummary) -> Basis | None:
    """The best that a run offers, or None if it has no usable time."""
    stated = run.stated
    if not stated or stated.size == 0 or run.skip_reason is not None or not is_time(stated.mean):
        return None
    if run.sampled:
        return Basis.SAMPLES
    # Where the count is lost, NVBench's stating a deviation at all implies enough samples.
    if (stated.size or FEWEST_SAMPLES) >= FEWEST_SAMPLES:
        if _quartiles(stated):
            return Basis.QUARTILES
        if _deviation(stated) is not None:
            return Basis.MEAN
    return Basis.BARE_MEAN


def timed_runs(runs: Sequence[RunSummary]) -> list[RunSummary]:
    """The runs that have a time. Those without a spread are left out, unless most are so."""
    timed = [(basis, run) for run in runs if (basis := basis_of(run)) is not None]
    with_spread = [run for basis, run in timed if basis is not Basis.BARE_MEAN]
    return with_spread if 2 * len(with_spread) >= len(timed) else [run for _, run in timed]


def common_basis(summaries: Iterable[RunSummary]) -> Basis:
    """Centres of different kinds differ on skewed samples, so timed runs take the weakest."""
    runs = list(summaries)
    if all(run.sampled for run in runs):
        return Basis.SAMPLES
    basis = min(basis_of(run) or Basis.BARE_MEAN for run in runs)
    if basis is Basis.QUARTILES and not all(r.stated and _quartiles(r.stated) for r in runs):
        basis = Basis.MEAN
    if basis is Basis.MEAN and any(not r.stated or _deviation(r.stated) is None for r in runs):
        basis = Basis.BARE_MEAN
    return basis


def reduce_run(run: RunSummary, basis: Basis) -> Run:
    stated = run.stated
    assert stated is not None and stated.mean is not None
    if basis is Basis.SAMPLES and run.sampled:
        centre, error, fastest, slowest, spread, moved, ordered = run.sampled
        own = centre, fastest, slowest, error, spread, abs(stated.mean - centre), moved
    else:
        own, ordered = _from_summary(stated, basis), None
        centre = own[0]
    if run.is_averaged:
        return Run(run, centre, _averaged(run, stated, centre), ordered)
    if basis is Basis.BARE_MEAN:
        return Run(run, centre)
    overhead, host_share = run.overhead or 0.0, float(not run.uses_gpu)
    if run.uses_gpu and run.timing == "cpu":
        host_share = min(1.0, (overhead or centre) / centre)
    host = float(run.uses_gpu), host_share, overhead, run.jitter_share
    return Run(run, centre, Features(*own, *host, 0.0, 0.0, 0.0), ordered)


def _sample_statistics(runs: Sequence[Measurement], seed: int) -> Iterator[SampleStatistics]:
    if not runs:
        return iter(())
    batch = SampleBatch([run.times for run in runs if run.times is not None])
    centres, drifts = batch.interquartile_means(), batch.drifts()
    # A GPU that throttles drifts in the same way in each run, so the clock's part is taken out.
    drifting = np.flatnonzero(drifts > NEGLIGIBLE_DRIFT * centres).tolist()
    steadied = {at: times for at in drifting if (times := _at_one_clock(runs[at])) is not None}
    if indices := list(steadied):
        drifts[indices] = np.minimum(drifts[indices], SampleBatch([*steadied.values()]).drifts())
    first, third = batch.inner_range(batch.sizes // 4)
    columns = (
        centres,
        np.minimum(batch.standard_errors(seed), centres),
        *batch.inner_range((OUTER_SHARE * batch.sizes).astype(np.intp)),
        third - first,
        np.minimum(drifts, centres),
    )
    return map(SampleStatistics, *(column.tolist() for column in columns), batch.ordered)


def _at_one_clock(run: Measurement) -> Floats | None:
    """The times as they would have been at the mean clock, if the clock moved."""
    clocks = run.frequencies if _may_throttle(run) else None
    if run.times is None or clocks is None or not 0 < clocks.min() < clocks.max():
        return None
    times: Floats = run.times * (clocks / clocks.mean())
    return times


def _may_throttle(measurement: Measurement) -> bool:
    full = measurement.device and measurement.device.number("sm_default_clock_rate")
    clock = measurement.state.clock
    return not (full and clock) or abs(clock / full - 1) > NEGLIGIBLE_DRIFT


def _from_summary(
    stated: Summary, basis: Basis
) -> tuple[float, float, float, float, float, float, float]:
    """The first seven features, where the samples are gone."""
    assert stated.mean is not None
    size = max(stated.size or 0, FEWEST_SAMPLES)
    if basis is Basis.QUARTILES and (quartiles := _quartiles(stated)):
        centre, (first, _, third) = sum(quartiles) / 3, quartiles
        spread, asymmetry = third - first, abs(stated.mean - centre)
        fastest = min(stated.minimum, first) if is_time(stated.minimum) else first
        slowest = third + spread
        error = spread * math.hypot(size**-0.5, QUARTILE_JUMP)
    else:
        centre = fastest = slowest = stated.mean
        deviation = _deviation(stated) or 0.0
        spread, error = _IQR_PER_DEVIATION * deviation, deviation / math.sqrt(size)
        asymmetry = QUARTILE_JUMP * spread  # A mean is as unsure of the middle as a quartile is.
    # The order of the samples is lost. Where the host takes part, they drift about as far as they
    # are skewed.
    unseen_drift = min(asymmetry, spread / 2, centre)
    return centre, fastest, slowest, min(error, centre), spread, asymmetry, unseen_drift


def _averaged(run: RunSummary, stated: Summary, centre: float) -> Features[float]:
    """Means over many calls hide the shape of the times, but show how fast the code can be."""
    samples, least = stated.size or 1, [stated.minimum]
    if stated.minimum is None:
        least = [centre / (1 + _IQR_PER_DEVIATION * (_deviation(stated) or 0.0) / centre)]
    if samples < FEWEST_SAMPLES:
        # Time in which the CPU did not work for the benchmark may have gone to another process.
        least.append(run.processor_time)
    excess = math.log(centre / min([centre, *filter(is_time, least)]))
    unseen = (0.0,) * 8
    return Features._make((*[centre] * 3, *unseen, 1 / run.processes, 1 / samples, excess))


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
