"""What every rule returns."""

from dataclasses import dataclass

from robustcmp.rows import Status


@dataclass(frozen=True, slots=True)
class Timing:
    """One side's time as a rule sees it."""

    time: float | None = None
    low: float | None = None
    high: float | None = None
    noise: float | None = None  # relative to the time


@dataclass(frozen=True, slots=True)
class Verdict:
    status: Status
    reason: str
    message: str
    remedy: str | None = None
    ref: Timing = Timing()
    cmp: Timing = Timing()
    change_low: float | None = None
    change_high: float | None = None
    margin: float | None = None
    p_value: float | None = None
