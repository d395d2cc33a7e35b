"""The noise between runs of a tool that averages many calls on the host into each sample.

Whatever disturbs a CPU only slows it down, and often for longer than a run lasts. The best hint
at that is the excess, the log of a run's centre over its fastest sample: the same code has shown
that it can be that much faster, so another run may be.
"""

import math

from robustcmp.model.measurements import Measurement, Summary, is_time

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


def averaged_scale(measurement: Measurement, centre: float) -> float:
    """The scale of the error in one run's log time."""
    summary, state = measurement.summary or Summary(), measurement.state
    samples = summary.size or 1
    independence = state.processes**-0.5
    excess = _log_above(centre, _fastest(summary, centre))
    lasting_share = max(independence, min(excess / _BUSY_EXCESS, 1))
    idleness = 0.0
    if state.processor and samples < _FEWEST_TO_SHOW_EXCESS:
        # Time in which the CPU did not work for the benchmark may have gone to another process.
        idleness = _log_above(centre, state.processor.summary.mean)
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
