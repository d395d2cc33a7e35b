"""Why a row has its verdict, or a state no partner. Scripts and stored reports hold these codes."""

from enum import StrEnum
from typing import Self


class Reason(StrEnum):
    """Each member equals its code as a string."""

    meaning: str
    short: str | None  # NVBench's tool abbreviates its own codes like this.

    def __new__(cls, code: str, meaning: str, short: str | None = None) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.meaning, member.short = code, meaning, short
        return member

    FASTER = ("faster", "faster by more than the margin and the noise")
    SLOWER = ("slower", "slower by more than the margin and the noise")
    WITHIN_MARGIN = ("within_margin", "within the margin")
    WITHIN_MARGIN_TIME = ("within_margin_time", "within the margin that is given as a time")
    MAY_BE_NOISE = ("may_be_noise", "beyond the margin, but within the noise between runs")
    MAY_EXCEED_MARGIN = ("may_exceed_margin", "within the margin, but too noisy to be sure of it")
    CLOCK_CHANGED = ("clock_changed", "the SM clock moved enough to explain the change")
    SHAPE_CHANGED = ("shape_changed", "a tail or second mode came or went")
    TIMER_STEP = (
        "timer_step",
        "less than a step of a coarse timer, which the mean does not bear out",
    )
    TIMER_CHANGED = ("timer_changed", "the sides were timed with different GPU timers")
    NO_SPREAD = ("no_spread", "one value a side gives no spread to judge by")
    NEAR_SKIP_TIME = ("near_skip_time", "one side was under --skip-time, and the other near it")
    TIMING_MISSING = ("timing_missing", "a side has no usable time")
    WITHIN_NOISE = ("within_noise", "the means differ by no more than the smaller noise")

    # The codes below are those of nvbench-compare-robust 0.3.0.
    CLEAR_GAP_CONFIRMED_BY_BULK_CYCLES = (
        "clear_gap_confirmed_by_bulk_cycles",
        "the ranges lie apart, in time and in each sample's cycles",
        "bc-gap",
    )
    CLEAR_GAP_CONFIRMED_BY_SUMMARY_CYCLES = (
        "clear_gap_confirmed_by_summary_cycles",
        "the ranges lie apart, in time and in cycles at the mean clock",
        "sc-gap",
    )
    BULK_SAME = ("bulk_same", "the samples match, in time and in cycles", "bulk-same")
    BULK_TIME_SAME_CONFIRMED_BY_SUMMARY_CYCLES = (
        "bulk_time_same_confirmed_by_summary_cycles",
        "the samples match, and so do the cycles at the mean clock",
        "bt-same-sc",
    )
    BULK_TIME_SAME_WITHOUT_CYCLES = (
        "bulk_time_same_without_cycles",
        "the samples match, with no clock to check them by",
        "bt-same-no-cyc",
    )
    SAME_CONFIRMED_BY_CYCLES = (
        "same_confirmed_by_cycles",
        "the summaries match, in time and in cycles at the mean clock",
        "sc-same",
    )
    SAME_WITHOUT_CLOCK_RATE = (
        "same_without_clock_rate",
        "the summaries match, with no clock to check them by",
        "same-no-clk",
    )
    BULK_CYCLE_DATA_UNUSABLE = (
        "bulk_cycle_data_unusable",
        "a sample has a time or a clock of zero",
        "bc-bad",
    )
    BULK_TIME_DATA_UNUSABLE = ("bulk_time_data_unusable", "a sample has a time of zero", "bt-bad")
    BULK_CYCLE_GAP_NOT_CONFIRMED = (
        "bulk_cycle_gap_not_confirmed",
        "the gap closes when each sample is counted in cycles",
        "bc-gap-miss",
    )
    BULK_CYCLE_SUPPORT_MISMATCH = (
        "bulk_cycle_support_mismatch",
        "too few samples have a partner with about as many cycles",
        "bc-sup-miss",
    )
    BULK_TIME_SUPPORT_MISMATCH = (
        "bulk_time_support_mismatch",
        "too few samples have a partner with about the same time",
        "bt-sup-miss",
    )
    CENTERS_NOT_CLOSE = (
        "centers_not_close",
        "no gap, yet the centres are too far apart",
        "centers-far",
    )
    CYCLE_SAME_NOT_CONFIRMED = (
        "cycle_same_not_confirmed",
        "the times match, but the cycles at the mean clock do not",
        "sc-same-miss",
    )
    SUMMARY_CYCLE_GAP_NOT_CONFIRMED = (
        "summary_cycle_gap_not_confirmed",
        "the gap closes when counted in cycles at the mean clock",
        "sc-gap-miss",
    )
    INVALID_CLOCK_RATE = (
        "invalid_clock_rate",
        "a side's mean SM clock is not a positive number",
        "clk-bad",
    )
    MISSING_CLOCK_RATE = (
        "missing_clock_rate",
        "there is a gap, but no SM clock to check it by",
        "clk-miss",
    )
    MISSING_INTERVAL = ("missing_interval", "a side's summaries give no range", "int-miss")
    NOISE_TOO_HIGH = ("noise_too_high", "too noisy to call the same without samples", "noise-high")
    NOISE_UNAVAILABLE = ("noise_unavailable", "a side states no finite noise", "noise-miss")
    WEAK_INTERVAL_OVERLAP = ("weak_interval_overlap", "the ranges share too little", "weak-overlap")
    STATE_SKIPPED = ("state_skipped", "the state was skipped", "state-skip")
    GPU_TIMING_SUMMARIES_MISSING = (
        "gpu_timing_summaries_missing",
        "a side recorded no timing",
        "summ-miss",
    )
    TIMING_CENTER_MISSING = (
        "timing_center_missing",
        "a side has neither a median nor a mean",
        "center-miss",
    )
    TIMING_CENTER_NONFINITE = (
        "timing_center_nonfinite",
        "a side's time is not finite",
        "center-nonfin",
    )
    TIMING_CENTER_NONPOSITIVE = (
        "timing_center_nonpositive",
        "a side's time is zero or negative",
        "center-nonpos",
    )


# A stored row may hold a code that this release does not know, so rows keep theirs as text.
REASONS: dict[str, Reason] = {reason.value: reason for reason in Reason}


class Absence(StrEnum):
    """What the other side lacks, where a state has no partner."""

    FILE = "file"
    BENCHMARK = "benchmark"
    AXES = "axes"
    DEVICE = "device"
    REPEAT = "repeat"
    STATE = "state"


class Fault(StrEnum):
    """Why one side of a row has no time."""

    THREW = "threw"  # The benchmark threw, or its program crashed.
    SKIPPED = "skipped"
    NO_SAMPLES = "no_samples"  # This happens when the GPU is throttled throughout.
    UNTIMED = "untimed"  # It recorded no usable time of the kind that was asked for.
