"""The noise between runs of a tool that averages many calls on the host into each sample.

Whatever disturbs a CPU only slows it down, and often for longer than a run lasts. The best hint
at that is how far a run's centre lies above its fastest sample: the same code has shown that it
can be that much faster, so another run may be.
"""

import math

from robustcmp.model.measurements import Measurement, is_time

# All four are shares of the time.
_PROCESS_NOISE = 0.025  # Each process has its own memory layout and hash seeds.
_BLIND_NOISE = 0.1  # One sample alone cannot show that it was disturbed.
_NOISE_PER_EXCESS = 0.3
# From this excess on the host is busy, and consecutive processes are disturbed alike.
_BUSY_EXCESS = 0.3

_FEWEST_TO_SHOW_EXCESS = 5
_DEVIATIONS_TO_FASTEST = 1.5  # as in a normal sample of about ten


def averaged_scale(measurement: Measurement, centre: float) -> float:
    """The scale of the error in one run's log time."""
    summary = measurement.summary
    samples = (summary and summary.size) or 1
    independence = measurement.state.processes**-0.5
    excess = _excess(measurement, centre, samples)
    lasting_share = max(independence, min(excess / _BUSY_EXCESS, 1))
    return math.hypot(
        _PROCESS_NOISE * independence,
        _BLIND_NOISE / samples,
        _NOISE_PER_EXCESS * excess * lasting_share,
    )


def _excess(measurement: Measurement, centre: float, samples: int) -> float:
    """The log of the centre over the shortest time that the run hints at."""
    summary, processor = measurement.summary, measurement.state.processor
    if summary is None:
        return 0.0
    shortest = [centre, summary.minimum]
    if summary.minimum is None and summary.relative_stdev and 0 < summary.relative_stdev < math.inf:
        shortest.append(centre / (1 + _DEVIATIONS_TO_FASTEST * summary.relative_stdev))
    if processor and samples < _FEWEST_TO_SHOW_EXCESS:
        # Time in which the CPU did not work for the benchmark may have gone to another process.
        shortest.append(processor.summary.mean)
    return math.log(centre / min(time for time in shortest if is_time(time)))
