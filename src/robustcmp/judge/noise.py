"""The noise model: how far a centre moves from one process to the next, as single runs suggest.

The log ratio of two unchanged runs follows Student's t distribution, and each source of noise adds
its square to the squared scale. What the GPU does is nearly bounded and has light tails. What the
host does has heavy ones, since a quiet run can come from a restless host. docs/method.md explains
each source, and evaluation/accuracy/fit.py scores the model on hosts and programs that it left out.

The model works on columns, with one entry for each run or pair. No entry depends on another.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from robustcmp.model.measurements import Floats
from robustcmp.stats.repeats import LEAST_NOISE

_Number = TypeVar("_Number", float, Floats)


class Features(NamedTuple, Generic[_Number]):
    """All that the model reads from a run, or from many as columns. Times are seconds."""

    centre: _Number
    fastest: _Number  # Nearly all samples lie between the fastest and the slowest time.
    slowest: _Number
    error: _Number  # This is the centre's standard error from sampling.
    interquartile_range: _Number
    asymmetry: _Number  # The mean lies this far from the centre.
    drift: _Number  # The samples' level has this deviation within the run.
    gpu: _Number  # It is 1 if the time includes a GPU's, and otherwise 0.
    host_share: _Number  # This share of the time is the host's by definition.
    overhead: _Number  # It is the host's time less the GPU's, or 0 if that is unknown.
    jitter_share: _Number  # It is the deviation of the GPU's time over that of the host's.
    # The rest are 0 unless each sample is a mean over many calls.
    per_process: _Number  # It is one over the number of processes.
    per_sample: _Number  # It is one over the number of samples.
    excess: _Number  # It is the log of the centre over the least time that the code has shown.


class Variance(NamedTuple, Generic[_Number]):
    """The squared scale of a run's log time, by the weight of its tails."""

    light: _Number
    heavy: _Number
    sampling: _Number  # This part of `light` remains however well the runs agree.


class Shifts(NamedTuple, Generic[_Number]):
    """Noise that shows only between two sides, as scales of their log ratio."""

    mode: _Number  # The samples are shared differently between two modes.
    host: _Number  # The host ran at another speed.


def columns(runs: Sequence[Features[float]]) -> Features[Floats]:
    return Features(*np.array(runs).reshape(len(runs), len(Features._fields)).T.copy())


class NoiseModel(NamedTuple):
    """Every constant of the model. An evaluation passes another one in `Request.noise_model`."""

    light_dof: float = 7.5
    heavy_dof: float = 2.5
    # This share of a run's variance moves all the states of its process together.
    shared_share: float = 0.5

    # A kernel's time moves with its place in memory, by the root of its product with these seconds.
    placement: float = 0.75e-9
    # One launch costs the host about these seconds. Each further one adds to them, and adds a gap
    # on the GPU that moves by this share of what it cost the host.
    one_launch_overhead: float = 27e-6
    launch_gap: float = 0.024
    # Launches take GPU time too, so an overhead beyond this multiple of it is other work.
    most_overhead_per_time: float = 2.9
    # Until July 2025 NVBench started the host's timer after the launches, and so saw fewer seconds.
    least_true_overhead: float = 9e-6
    blind_spread: float = 0.25  # Then this share of the interquartile range stands in.

    drift: float = 0.54  # A level that moves within a run also starts elsewhere in the next.
    host_time: float = 0.03  # The host's speed differs by process, and stays so for seconds.

    mode_shift: float = 0.7
    most_mode_shift: float = 6.0  # It is in interquartile ranges.
    # A time follows the host's speed by this multiple of its asymmetry, but by no more than this.
    host_shift: float = 90.0
    most_host_shift: float = 1.5
    most_asymmetry: float = 0.25  # Beyond this share of the interquartile range, it is a tail.
    usual_host_shift: float = 0.012  # This stands in where no second overhead shows the shift.

    # With means over many calls, each process has its own memory layout and hash seeds, one sample
    # cannot show that it was disturbed, and a run that was partly faster may be so throughout.
    process: float = 0.025
    lone_sample: float = 0.1
    excess: float = 0.5
    most_from_excess: float = 0.22

    # Two cards of one model differ by this share of the time, and two machines by this multiple
    # of the noise on one.
    card_difference: float = 0.01
    machine_factor: float = 1.5

    def variance(self, runs: Features[Floats], *, is_alone: bool = False) -> Variance[Floats]:
        """Unless the runs are alone, `shifts` must add what shows between two sides."""
        time, is_blind = runs.centre, runs.overhead < self.least_true_overhead
        unseen = self._synchronises(runs.overhead, runs.jitter_share) if is_alone else 0.0
        host_shift = self.usual_host_shift * np.where(is_blind, 1.0, unseen)
        # What processes do not share has light tails in the mean of many of them.
        averaging = self._averaging(runs)
        evened_out = averaging * (1 - self.shared_share) * (1 - runs.per_process)
        heavy = (
            (self.drift * runs.drift / time) ** 2
            + (self.host_time * runs.host_share) ** 2
            + (host_shift * self._follows_host(runs)) ** 2
            + (averaging - evened_out)
        )
        # Placement leaves no trace in a run, so it is the least noise to expect of any.
        least = runs.gpu * self.placement / time + LEAST_NOISE**2
        sampling = (runs.error / time) ** 2
        light = sampling + evened_out + (runs.gpu * self._launches(runs)) ** 2
        return Variance(light + np.maximum(least - heavy, 0), heavy, sampling)

    def shifts(self, ref: Features[Floats], cmp: Features[Floats]) -> Shifts[Floats]:
        return Shifts(self._mode_shift(ref, cmp), self._host_shift(ref, cmp))

    def dof(self, light: _Number, heavy: _Number) -> _Number:
        """The tails are as heavy as those of the two parts, each by its share of the variance."""
        return (light + heavy) / (light / self.light_dof + heavy / self.heavy_dof)

    def _launches(self, runs: Features[Floats]) -> Floats:
        """The noise of the gaps between launches, whose number shows in the overhead."""
        one, is_blind = self.one_launch_overhead, runs.overhead < self.least_true_overhead
        further = np.where(is_blind, one, np.maximum(runs.overhead - one, 0))
        ratio = further / runs.centre
        # A little more overhead may be a slower host, so it counts by its share of the whole.
        launches = ratio * further / (further + one)
        noise = self.launch_gap * launches / (1 + (ratio / self.most_overhead_per_time) ** 2)
        # Without a true overhead several launches are assumed, if gaps seem to spread the samples.
        borne_out = self.blind_spread * runs.interquartile_range / runs.centre
        return np.where(is_blind, np.minimum(noise, borne_out), noise)

    def _follows_host(self, runs: Features[Floats]) -> Floats:
        """A kernel's samples lie evenly around their centre, and the host's part skews them."""
        skew = np.minimum(runs.asymmetry, self.most_asymmetry * runs.interquartile_range)
        share: Floats = np.minimum(self.host_shift * skew / runs.centre, self.most_host_shift)
        return runs.gpu * share

    def _synchronises(self, overhead: Floats, jitter_share: Floats) -> Floats:
        """A benchmark that does has less overhead than a launch, and the host's jitter in it."""
        launches: Floats = np.minimum(overhead / self.one_launch_overhead, 1e3)
        return jitter_share / (1 + launches**4)

    def _averaging(self, runs: Features[Floats]) -> Floats:
        """The variance of a mean over many calls. Whatever disturbs a CPU only slows it down."""
        excess = np.minimum(self.excess * runs.excess, self.most_from_excess)
        # The busier the host, the more alike it disturbs consecutive processes.
        lasting = np.maximum(runs.per_process, (excess / self.most_from_excess) ** 2)
        own = self.process**2 * runs.per_process + (self.lone_sample * runs.per_sample) ** 2
        variance: Floats = own + excess**2 * lasting
        return variance

    def _mode_shift(self, ref: Features[Floats], cmp: Features[Floats]) -> Floats:
        """How far the centre moved apart from the fastest samples."""
        ref_gap, cmp_gap = ref.centre - ref.fastest, cmp.centre - cmp.fastest
        time = np.sqrt(ref.centre * cmp.centre)
        # A real change may multiply every time or add to it, and neither is noise.
        moved = np.minimum(
            abs(ref_gap / ref.centre - cmp_gap / cmp.centre), abs(ref_gap - cmp_gap) / time
        )
        # Both sides must have both modes, and one of them must mix the two.
        shared_range = np.sqrt((ref.slowest - ref.fastest) * (cmp.slowest - cmp.fastest))
        mixed = self.most_mode_shift * np.maximum(ref.interquartile_range, cmp.interquartile_range)
        return self.mode_shift * np.minimum(moved, np.minimum(shared_range, mixed) / time)

    def _host_shift(self, ref: Features[Floats], cmp: Features[Floats]) -> Floats:
        """Where a benchmark synchronises, its overhead is fixed work that times the host itself."""
        least, most = np.minimum(ref.overhead, cmp.overhead), np.maximum(ref.overhead, cmp.overhead)
        shift: Floats = np.log1p((most - least) / np.maximum(least, self.least_true_overhead))
        shift *= least >= self.least_true_overhead
        shift *= self._synchronises(most, np.maximum(ref.jitter_share, cmp.jitter_share))
        return shift * (self._follows_host(ref) + self._follows_host(cmp)) / 2


DEFAULT_MODEL = NoiseModel()
