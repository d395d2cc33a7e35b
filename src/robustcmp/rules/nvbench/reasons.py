"""Each reason code, with its short form and its meaning."""

from typing import NamedTuple

from robustcmp.rows import Status
from robustcmp.rules.verdict import Verdict


class Reason(NamedTuple):
    short: str
    meaning: str


REASONS = {
    "clear_gap_confirmed_by_bulk_cycles": Reason(
        "bc-gap", "the ranges lie apart, in time and in each sample's cycles"
    ),
    "clear_gap_confirmed_by_summary_cycles": Reason(
        "sc-gap", "the ranges lie apart, in time and in cycles at the mean clock"
    ),
    "bulk_same": Reason("bulk-same", "the samples match, in time and in cycles"),
    "bulk_time_same_confirmed_by_summary_cycles": Reason(
        "bt-same-sc", "the samples match, and so do the cycles at the mean clock"
    ),
    "bulk_time_same_without_cycles": Reason(
        "bt-same-no-cyc", "the samples match, with no clock to check them by"
    ),
    "same_confirmed_by_cycles": Reason(
        "sc-same", "the summaries match, in time and in cycles at the mean clock"
    ),
    "same_without_clock_rate": Reason(
        "same-no-clk", "the summaries match, with no clock to check them by"
    ),
    "bulk_cycle_data_unusable": Reason("bc-bad", "a sample has a time or a clock of zero"),
    "bulk_time_data_unusable": Reason("bt-bad", "a sample has a time of zero"),
    "bulk_cycle_gap_not_confirmed": Reason(
        "bc-gap-miss", "the gap closes when each sample is counted in cycles"
    ),
    "bulk_cycle_support_mismatch": Reason(
        "bc-sup-miss", "too few samples have a partner with about as many cycles"
    ),
    "bulk_time_support_mismatch": Reason(
        "bt-sup-miss", "too few samples have a partner with about the same time"
    ),
    "centers_not_close": Reason("centers-far", "no gap, yet the centres are too far apart"),
    "cycle_same_not_confirmed": Reason(
        "sc-same-miss", "the times match, but the cycles at the mean clock do not"
    ),
    "summary_cycle_gap_not_confirmed": Reason(
        "sc-gap-miss", "the gap closes when counted in cycles at the mean clock"
    ),
    "invalid_clock_rate": Reason("clk-bad", "a side's mean SM clock is not a positive number"),
    "missing_clock_rate": Reason("clk-miss", "there is a gap, but no SM clock to check it by"),
    "missing_interval": Reason("int-miss", "a side's summaries give no range"),
    "noise_too_high": Reason("noise-high", "too noisy to call the same without samples"),
    "noise_unavailable": Reason("noise-miss", "a side states no finite noise"),
    "weak_interval_overlap": Reason("weak-overlap", "the ranges share too little"),
    "state_skipped": Reason("state-skip", "the state was skipped"),
    "gpu_timing_summaries_missing": Reason("summ-miss", "a side recorded no timing"),
    "timing_center_missing": Reason("center-miss", "a side has neither a median nor a mean"),
    "timing_center_nonfinite": Reason("center-nonfin", "a side's time is not finite"),
    "timing_center_nonpositive": Reason("center-nonpos", "a side's time is zero or negative"),
}


def because(status: Status, code: str, detail: str = "") -> Verdict:
    sentence = ": ".join(filter(None, (REASONS[code].meaning, detail)))
    return Verdict(status, code, f"{sentence[0].upper()}{sentence[1:]}.")


def undecided(code: str, detail: str = "") -> Verdict:
    return because(Status.AMBG, code, detail)
