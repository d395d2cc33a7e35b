"""What the runner of GitHub Actions reads: annotations in the log, and step outputs."""

from collections.abc import Collection

from robustcmp.compare.displays.cells import change_with_interval
from robustcmp.compare.report import Report
from robustcmp.compare.rules import rule_of
from robustcmp.findings.finding import GATES, Kind
from robustcmp.findings.rows import COMPARISON_GATES, NEED_CONFIRMATION, urgency
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.rows import Row, Status
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

_ANNOTATIONS = 10  # GitHub shows no more of one level for a step


def annotations(report: Report, failed: Collection[str]) -> str:
    """The worst rows: errors where they tripped one of the `failed` gates, and else warnings.

    No name enters a property, which has further escapes.
    """
    tally = report.tally
    lines = []
    for title, kind in (
        ("Broken", Kind.BROKEN),
        ("Regression", Kind.SLOWER),
        ("Unconfirmed slowdown", Kind.UNCONFIRMED_SLOWER),
    ):
        level = "error" if any(kind in GATES[gate].kinds for gate in failed) else "warning"
        worst = sorted(tally.members(kind), key=urgency)
        lines += [
            f"::{level} title={title} {place} of {len(worst)}::{_message(row)}\n"
            for place, row in enumerate(worst[:_ANNOTATIONS], 1)
        ]
    return "".join(lines[:_ANNOTATIONS])


def step_outputs(report: Report) -> str:
    """Numbers only: workflows paste outputs into scripts, where a name could be a command."""
    counts = report.tally.gate_counts(COMPARISON_GATES)
    if not rule_of(report.settings).is_statistical:
        counts = {gate: count for gate, count in counts.items() if gate not in NEED_CONFIRMATION}
    counts |= {"same": report.counts[Status.SAME], "errors": len(report.errors)}
    return "".join(f"{name}={count}\n" for name, count in counts.items())


def _message(row: Row) -> str:
    title = shorten(f"{row.benchmark} {axes_caption(row)}".strip(), 300)
    where = shorten(", ".join(filter(None, (row.file, devices_of(row)))), 300)
    times = f"{units.duration(row.ref_time)} to {units.duration(row.cmp_time)}"
    what = f"{change_with_interval(row)}, {times}" if row.cmp_time else shorten(row.message, 300)
    return plain(f"{title}: {what} ({where})").replace("%", "%25")
