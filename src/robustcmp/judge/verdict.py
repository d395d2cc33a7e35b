"""What every rule takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from robustcmp.compare.pairing.checks import differing_timers
from robustcmp.model.measurements import Measurement
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status


class MeasuredPair(NamedTuple):
    """One state on both sides, with a measurement for each run."""

    file: str
    occurrence: int
    ref: Sequence[Measurement]
    cmp: Sequence[Measurement]


class Timing(NamedTuple):
    """One side's time as a rule sees it."""

    time: float | None = None
    low: float | None = None
    high: float | None = None
    noise: float | None = None  # relative to the time
    run_times: tuple[float, ...] = ()
    odd_runs: tuple[int, ...] = ()


_UNTIMED = Timing()


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    reason: Reason
    message: str
    remedy: str | None = None
    ref: Timing = _UNTIMED
    cmp: Timing = _UNTIMED
    change_low: float | None = None
    change_high: float | None = None
    margin: float | None = None
    p_value: float | None = None
    same_bound: float | None = None
    noise_source: str | None = None
    shape: str | None = None
    schedule: str | None = None


def timer_verdict(ref: Sequence[Measurement], cmp: Sequence[Measurement]) -> Verdict | None:
    """CUPTI leaves out the launch and the gaps between kernels, which CUDA's events include."""
    if cmp[0].timing != "gpu":
        return None
    if (timers := differing_timers([run.state for run in (*ref, *cmp)])) is None:
        return None
    message = f"The GPU timers differ ({timers}), so the times cannot be compared."
    return Verdict(Status.UNKNOWN, Reason.TIMER_CHANGED, message)
