"""The noise model: how far a centre moves from one process to the next, as single runs hint.

The log of the ratio of two unchanged runs follows Student's t distribution. Each source of noise
adds a weight times its size, squared, to the squared scale. docs/method.md explains each source,
and evaluation/accuracy/fit.py fits the weights.
"""

import math
from collections.abc import Sequence
from operator import add, truediv
from typing import NamedTuple

from robustcmp.model.measurements import Summary, is_time
from robustcmp.model.summaries import RunSummary
from robustcmp.stats.estimate import mean
from robustcmp.stats.repeats import Noise

_MICROSECOND = 1e-6
_STEEPNESS = 8  # A soft step does most of its rise within a third of its threshold.


class Features(NamedTuple):
    """All that the model reads from one run of one state. Times are seconds."""

    centre: float
    fastest: float  # Nearly all samples lie between the fastest and the slowest time.
    slowest: float
    error: float = 0.0  # This is the centre's standard error from sampling.
    interquartile_range: float = 0.0
    asymmetry: float = 0.0  # This is the distance between the mean and the centre.
    drift: float = 0.0  # The level of the samples moves by this much within the run.
    overhead: float | None = None  # This is the CPU time minus the GPU time.
    uses_gpu: bool = False
    cpu_share: float = 0.0  # This share of the time is the host's by definition.
    jitter_share: float = 0.0  # This is the deviation of the GPU time over that of the CPU time.
    averaged: float = 0.0  # A tool that averages calls gets its relative noise from averaged.py.


class Sources(NamedTuple):
    """One number for each source of noise."""

    sampling: float = 0.0
    launch: float = 0.0
    further_launches: float = 0.0
    clock: float = 0.0
    drift: float = 0.0
    asymmetry: float = 0.0
    cpu: float = 0.0
    averaged: float = 0.0
    # The last two show only in the difference between the two sides.
    mode_shift: float = 0.0
    host_shift: float = 0.0


# Noise that the run reveals has light tails. Noise that it only hints at has heavy ones, since a
# quiet run can come from a restless host.
_LIGHT, _MEDIUM, _HEAVY = 10.0, 4.0, 2.5

_WEIGHTS = Sources(
    sampling=1.0,
    launch=0.043,
    further_launches=0.019,
    clock=0.0009,
    drift=0.55,
    asymmetry=0.33,
    cpu=0.022,
    averaged=1.0,
    mode_shift=0.97,
    host_shift=65.0,
)
_DOFS = Sources(
    sampling=_LIGHT,
    launch=_LIGHT,
    further_launches=_LIGHT,
    clock=_MEDIUM,
    drift=_HEAVY,
    asymmetry=_HEAVY,
    cpu=2.0,
    averaged=3.0,
    mode_shift=_LIGHT,
    host_shift=_LIGHT,
)


class NoiseModel(NamedTuple):
    """Every constant of the model. An evaluation passes another one in `Request.noise_model`."""

    weights: Sources = _WEIGHTS
    dofs: Sources = _DOFS

    # One launch costs the host about this many seconds. A benchmark that synchronises shows less,
    # because its launches lie within the GPU time.
    one_launch_overhead: float = 28e-6
    # Overhead may be other work of the host, so no more than these seconds count as launches.
    many_launches_overhead: float = 50e-6
    # Real launches also take GPU time, so their overhead counts only up to this multiple of it.
    most_launches_per_time: float = 0.8
    # The gaps between launches spread the samples by these seconds. Less spread counts for less.
    launch_gap_spread: float = 1e-6
    # An overhead of fewer seconds comes from a timer that started after the launches, as NVBench's
    # did until July 2025. It says nothing, so many launches are assumed.
    least_true_overhead: float = 9e-6
    # Where no overhead was recorded, the seconds of one further launch are assumed.
    further_launch_overhead: float = 5e-6
    # An asymmetry beyond this share of the interquartile range comes from outliers or a tail.
    most_asymmetry: float = 0.25
    # A shift between modes counts up to this multiple of the wider interquartile range.
    most_mode_shift: float = 6.0
    # Without an overhead to show a shift of the host's speed, asymmetry counts this many times.
    blind_asymmetry: float = 2.0
    # From about this share of the CPU time's jitter on, the GPU time includes work of the host.
    synchronising_jitter: float = 1 / 3
    # At this asymmetry all of the time follows the host's speed, so more cannot add to that.
    host_bound_asymmetry: float = 0.025

    # Two cards of one model differ by this share of the time, and two machines by this many times
    # the noise on one. No number of runs lessens either.
    card_difference: float = 0.01
    machine_factor: float = 1.5

    def noise(self, squares: Sequence[float]) -> Noise:
        """The distribution, given each source's squared size. Arrays may stand in for numbers.

        The tails are as heavy as those of the sources, each by its share of the squared scale.
        """
        parts = [weight * weight * one for weight, one in zip(self.weights, squares, strict=True)]
        variance = sum(parts)
        return Noise(variance**0.5, variance / sum(map(truediv, parts, self.dofs)))

    def run_squares(self, run: Features) -> tuple[float, ...]:
        """The squared size of each source in one run, in the order of Sources."""
        time, on_gpu = run.centre, float(run.uses_gpu)
        trust = self._trust(run.overhead)
        asymmetry = self._asymmetry(run) * (1 + (self.blind_asymmetry - 1) * on_gpu * (1 - trust))
        return (
            (run.error / time) ** 2,
            on_gpu * (_MICROSECOND / time) ** 2,
            on_gpu * (self._further_launches(run, trust) / time) ** 2,
            on_gpu,
            (run.drift / time) ** 2,
            asymmetry**2,
            run.cpu_share**2,
            run.averaged**2,
            0.0,
            0.0,
        )

    def side_squares(self, runs: Sequence[Features]) -> Sequence[float]:
        """The same for a typical one of a side's runs."""
        if len(runs) == 1:
            return self.run_squares(runs[0])
        return list(map(mean, zip(*map(self.run_squares, runs), strict=True)))

    def shift_squares(
        self, ref: Sequence[Features], cmp: Sequence[Features]
    ) -> tuple[float, float]:
        """The squared sizes of the mode shift and the host shift between two sides."""
        one, other = _typical(ref), _typical(cmp)
        return self._mode_shift(one, other) ** 2, self._host_shift(one, other) ** 2

    def pair_squares(self, ref: Features, cmp: Features) -> list[float]:
        """The squared size of each source in the log ratio of two runs."""
        both = list(map(add, self.run_squares(ref), self.run_squares(cmp)))
        return [*both[:-2], *self.shift_squares([ref], [cmp])]

    def between_machines(self, run: Noise, uses_gpu: bool) -> Noise:
        """What two machines add to the log ratio, given the inferred noise of one run."""
        scale = math.hypot(self.card_difference * uses_gpu, self.machine_factor * run.scale)
        return Noise(scale, self.dofs.clock)

    def _trust(self, overhead: float | None) -> float:
        return 0.0 if overhead is None else _soft_step(overhead / self.least_true_overhead)

    def _further_launches(self, run: Features, trust: float) -> float:
        """The seconds of overhead that launches beyond the first account for."""
        if run.overhead is None:
            hinted = self.further_launch_overhead
        else:
            most = self.many_launches_overhead
            seen = min(max(0.0, run.overhead - self.one_launch_overhead), most)
            hinted = trust * seen + (1 - trust) * most
        borne_out = min(1.0, run.interquartile_range / self.launch_gap_spread)
        return min(hinted * borne_out, self.most_launches_per_time * run.centre)

    def _asymmetry(self, run: Features) -> float:
        """A kernel's samples lie evenly around their centre. The host and the bus skew them."""
        return min(run.asymmetry, self.most_asymmetry * run.interquartile_range) / run.centre

    def _mode_shift(self, one: Features, other: Features) -> float:
        """How far the centre moved apart from the fastest samples, as when they change modes."""
        gap, other_gap = one.centre - one.fastest, other.centre - other.fastest
        time = math.sqrt(one.centre * other.centre)
        # A real change may multiply every time or add to it, and neither is noise.
        if_multiplied = abs(gap / one.centre - other_gap / other.centre)
        if_added = abs(gap - other_gap) / time
        # Noise can move the centre only within the range of the modes that both sides have.
        ranges = (one.slowest - one.fastest) * (other.slowest - other.fastest)
        common_range = math.sqrt(ranges) / time
        # A middle half that lies at one tick of the timer on both sides mixes no modes.
        spread = max(one.interquartile_range, other.interquartile_range) / time
        return min(if_multiplied, if_added, common_range, self.most_mode_shift * spread)

    def _host_shift(self, one: Features, other: Features) -> float:
        """Where a benchmark synchronises, its overhead is fixed work that times the host itself.

        How much of the time follows the host's speed shows in the asymmetry.
        """
        if one.overhead is None or other.overhead is None:
            return 0.0
        least, most = sorted((one.overhead, other.overhead))
        synchronises = self._trust(least) * (1 - _soft_step(most / self.one_launch_overhead))
        jitter = max(one.jitter_share, other.jitter_share)
        synchronises *= _soft_step(jitter / self.synchronising_jitter)
        asymmetry = (self._asymmetry(one) + self._asymmetry(other)) / 2
        return synchronises * min(asymmetry, self.host_bound_asymmetry) * math.log(most / least)


DEFAULT_MODEL = NoiseModel()


def _typical(runs: Sequence[Features]) -> Features:
    """A run with the mean of each hint."""
    if len(runs) == 1:
        return runs[0]
    columns = zip(*runs, strict=True)
    return Features._make(None if None in column else mean(column) for column in columns)


def _soft_step(ratio: float) -> float:
    """This rises smoothly from 0 to 1, and is a half where the ratio is 1."""
    return 1 - 1 / (1 + ratio**_STEEPNESS) if ratio < 1e6 else 1.0


# Each noise is a share of the time.
_PROCESS_NOISE = 0.025  # Each process has its own memory layout and hash seeds.
_BLIND_NOISE = 0.1  # One sample alone cannot show that it was disturbed.
_NOISE_PER_EXCESS = 0.5
_MOST_FROM_EXCESS = 0.22  # Even a busy host does not explain a change of more than about six times.
_NOISE_PER_IDLENESS = 0.35

# From this excess on the host is busy, and consecutive processes are disturbed alike.
_BUSY_EXCESS = 0.3
_FEWEST_TO_SHOW_EXCESS = 5
_MOST_IDLENESS = 1.0  # A benchmark that idles for longer waits on purpose, as for a GPU.
_DEVIATIONS_TO_FASTEST = 1.5  # This holds for about ten samples of a normal distribution.


def averaged_scale(run: RunSummary, centre: float) -> float:
    """The scale of the error in one run's log time."""
    summary = run.stated or Summary()
    samples = summary.size or 1
    independence = run.processes**-0.5
    excess = _log_above(centre, _fastest(summary, centre))
    lasting_share = max(independence, min(excess / _BUSY_EXCESS, 1))
    idleness = 0.0
    if samples < _FEWEST_TO_SHOW_EXCESS:
        # Time in which the CPU did not work for the benchmark may have gone to another process.
        idleness = _log_above(centre, run.processor_time)
    return math.hypot(
        _PROCESS_NOISE * independence,
        _BLIND_NOISE / samples,
        min(_NOISE_PER_EXCESS * excess * lasting_share, _MOST_FROM_EXCESS),
        _NOISE_PER_IDLENESS * min(idleness, _MOST_IDLENESS),
    )


def _fastest(summary: Summary, centre: float) -> float | None:
    if summary.minimum is None and summary.relative_stdev and summary.relative_stdev > 0:
        return centre / (1 + _DEVIATIONS_TO_FASTEST * summary.relative_stdev)
    return summary.minimum


def _log_above(time: float, shorter: float | None) -> float:
    return max(0.0, math.log(time / shorter)) if is_time(shorter) else 0.0
