"""What every rule takes and returns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from robustcmp.judge.evidence import Prior
from robustcmp.model.measurements import Measurement, State
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.model.settings import Settings

_DEFAULT_TIMER = "cuda_events"


class MeasuredPair(NamedTuple):
    """One state on both sides, with a measurement for each run, and how to judge it."""

    ref: Sequence[Measurement]
    cmp: Sequence[Measurement]
    settings: Settings
    prior: Prior


class Timing(NamedTuple):
    """One side's time as a rule sees it."""

    time: float | None = None
    low: float | None = None
    high: float | None = None
    noise: float | None = None  # It is relative to the time.
    run_times: tuple[float, ...] = ()
    odd_runs: tuple[int, ...] = ()


_UNTIMED = Timing()


class Verdict(NamedTuple):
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
    error: float | None = None  # The t distribution behind the p-value has this scale, in logs.
    dof: float | None = None
    same_bound: float | None = None
    noise_source: str | None = None
    shape: str | None = None
    schedule: str | None = None
    shared_error: float | None = None


def timer_verdict(ref: Sequence[Measurement], cmp: Sequence[Measurement]) -> Verdict | None:
    """CUPTI leaves out the launch and the gaps between kernels, which CUDA's events include."""
    if cmp[0].timing != "gpu":
        return None
    if (timers := differing_timers([run.state for run in (*ref, *cmp)])) is None:
        return None
    message = f"The GPU timers differ ({timers}), so the times cannot be compared."
    return Verdict(Status.UNKNOWN, Reason.TIMER_CHANGED, message)


def differing_timers(states: Iterable[State]) -> str | None:
    """Name the GPU timers if there are several. A result that names none used CUDA's events."""
    timers = {state.gpu_timer or _DEFAULT_TIMER: None for state in states if state.gpu}
    return " against ".join(timers) if len(timers) > 1 else None
