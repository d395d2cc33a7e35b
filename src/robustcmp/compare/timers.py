"""Times from different GPU timers get no verdict, under any rule."""

from collections.abc import Sequence

from robustcmp.compare.pairing.checks import differing_timers
from robustcmp.judge.verdict import Verdict
from robustcmp.model.measurements import Measurement
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status


def timer_verdict(ref: Sequence[Measurement], cmp: Sequence[Measurement]) -> Verdict | None:
    """CUPTI leaves out the launch and the gaps between kernels, which CUDA's events include."""
    if cmp[0].timing != "gpu":
        return None
    if (timers := differing_timers([run.state for run in (*ref, *cmp)])) is None:
        return None
    message = f"The GPU timers differ ({timers}), so the times cannot be compared."
    return Verdict(Status.UNKNOWN, Reason.TIMER_CHANGED, message)
