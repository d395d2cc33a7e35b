"""The verdict on a state that NVBench's `--skip-time` skipped, on one side, for being too short.

Such a skip says that the time is under the limit. That decides a pair whose other side is far
above the limit, and nothing where it is near.
"""

from collections.abc import Sequence

from robustcmp.judge.runs import timed_runs
from robustcmp.judge.verdict import Timing, Verdict
from robustcmp.model.measurements import RunSummary
from robustcmp.model.reasons import Reason
from robustcmp.model.rows import Status
from robustcmp.stats.estimate import median
from robustcmp.support import units

# One warm-up launch decides the skip, so a time up to this many limits may be skipped by chance.
NEAR_THE_LIMIT = 1.5
# A limit of more than this many times the reference's time bounds nothing, so the time is lost.
LOOSEST_LIMIT = 4.0


def verdict_from_bound(ref: Sequence[RunSummary], cmp: Sequence[RunSummary]) -> Verdict | None:
    """None unless one side has a time, and every run of the other was skipped as too short."""
    is_ref_timed = bool(timed_runs(ref))
    timed, skipped = (timed_runs(ref), cmp) if is_ref_timed else (timed_runs(cmp), ref)
    if not timed or not all(run.time_bound for run in skipped):
        return None
    limit = max(run.time_bound or 0 for run in skipped)
    time = median([run.stated.median or run.stated.mean or 0 for run in timed if run.stated])
    # The limit applies to the cold GPU time, if there is one, and so to no other time.
    is_comparable = timed[0].timing == "gpu" or not timed[0].uses_gpu
    if is_ref_timed and is_comparable and limit > LOOSEST_LIMIT * time:
        return None
    is_far = is_comparable and time > NEAR_THE_LIMIT * limit
    timings = Timing(time), Timing(limit if is_far else None)
    before, after = timings if is_ref_timed else timings[::-1]
    name, other = ("compare", "reference") if is_ref_timed else ("reference", "compare")
    message = (
        f"The {name} side was skipped as shorter than the {units.prefixed(limit, 's')} of "
        f"--skip-time, and the {other} side takes {units.prefixed(time, 's')}"
    )
    if not is_far:
        remedy = "a lower --skip-time"
        message += f", which decides nothing. To settle it: {remedy}."
        return Verdict(Status.AMBG, Reason.NEAR_SKIP_TIME, message, remedy, before, after)
    status, reason = (Status.FAST, Reason.FASTER) if is_ref_timed else (Status.SLOW, Reason.SLOWER)
    return Verdict(
        status, reason, f"{message}, so the change is at least this.", None, before, after
    )
