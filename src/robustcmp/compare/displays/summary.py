"""The `# Summary` sections, whose lines scripts parse."""

from collections import Counter
from collections.abc import Sequence

from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.model.reasons import REASONS, Reason
from robustcmp.model.rows import Status
from robustcmp.support.escaping import markdown


def summary(report: Report, legend: Sequence[str] = ()) -> str:
    counts = report.counts
    undecided = [row for row in report.rows if row.status is Status.AMBG]
    meanings = {
        row.reason: REASONS[row.reason].meaning if row.reason in REASONS else markdown(row.message)
        for row in reversed(undecided)
    }
    reasons = [
        f"      - {markdown(code)}: {size} ({meanings[code]})"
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
        *legend,
        f"  - Unknown     (input data unavailable or unusable): {counts[Status.UNKNOWN]}",
    ])  # fmt: skip


def summary_with_legend(report: Report) -> str:
    """For tables that abbreviate their reasons, which those of a statistical rule do not."""
    codes = () if rule_of(report.settings).is_statistical else {row.reason for row in report.rows}
    entries = sorted((one.short, one.value) for one in Reason if one in codes and one.short)
    text = "; ".join(
        f"{short} = {code}" for short, code in entries if short != code.replace("_", "-")
    )
    return summary(report, [f"  - Reason legend: {text}"] if text else [])


def legacy_summary(report: Report) -> str:
    counts = Counter(row.legacy_status for row in report.rows)
    return "\n".join([
        "# Summary\n",
        f"- Total Matches: {len(report.rows)}",
        f"  - Pass    (diff <= min_noise): {counts[Status.SAME]}",
        f"  - Unknown (infinite noise):    {counts[Status.UNKNOWN]}",
        f"  - Failure (diff > min_noise):  {counts[Status.FAST] + counts[Status.SLOW]}",
    ])  # fmt: skip
