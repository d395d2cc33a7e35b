"""The `# Summary` sections, whose lines scripts parse."""

from collections import Counter

from robustcmp.report.core import Report
from robustcmp.report.text import markdown
from robustcmp.rows import Status
from robustcmp.rules.nvbench import reasons as nvbench

REASONS = {
    "may_be_noise": "beyond the margin, but within the noise between runs",
    "may_exceed_margin": "within the margin, but too noisy to be sure of it",
    "clock_changed": "the SM clock moved enough to explain the change",
    "shape_changed": "a tail or second mode came or went",
    "timer_step": "less than a step of a coarse timer, which the mean does not bear out",
    "no_spread": "one value a side gives no spread to judge by",
    **{code: reason.meaning for code, reason in nvbench.REASONS.items()},
}


def summary(report: Report, display: str = "intervals") -> str:
    counts = report.counts
    undecided = [row for row in report.rows if row.status is Status.AMBG]
    examples = {row.reason: row.message for row in reversed(undecided)}
    reasons = [
        f"      - {markdown(code)}: {size} ({REASONS.get(code) or markdown(examples[code])})"
        for code, size in Counter(row.reason for row in undecided).most_common()
    ]
    return "\n".join([
        "# Summary\n",
        f"- Total Matches: {len(report.rows)}",
        f"  - Unchanged   (classified as SAME): {counts[Status.SAME]}",
        f"  - Improvement (clear timing gap, %Diff < 0): {counts[Status.FAST]}",
        f"  - Regression  (clear timing gap, %Diff > 0): {counts[Status.SLOW]}",
        f"  - Ambiguous (comparison requires more evidence): {counts[Status.AMBG]}",
        *(["    - Reasons:", *reasons] if reasons else []),
        *(_legend(report) if display == "explain" and report.settings.rule == "nvbench" else []),
        f"  - Unknown     (input data unavailable or unusable): {counts[Status.UNKNOWN]}",
    ])  # fmt: skip


def _legend(report: Report) -> list[str]:
    codes = {row.reason for row in report.rows} & nvbench.REASONS.keys()
    entries = sorted((nvbench.REASONS[code].short, code) for code in codes)
    text = "; ".join(
        f"{short} = {code}" for short, code in entries if short != code.replace("_", "-")
    )
    return [f"  - Reason legend: {text}"] if text else []


def legacy_summary(report: Report) -> str:
    counts = Counter(row.legacy_status for row in report.rows)
    return "\n".join([
        "# Summary\n",
        f"- Total Matches: {len(report.rows)}",
        f"  - Pass    (diff <= min_noise): {counts[Status.SAME]}",
        f"  - Unknown (infinite noise):    {counts[Status.UNKNOWN]}",
        f"  - Failure (diff > min_noise):  {counts[Status.FAST] + counts[Status.SLOW]}",
    ])  # fmt: skip
