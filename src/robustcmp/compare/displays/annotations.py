"""What the runner of GitHub Actions reads: annotations in the log, and step outputs."""

from collections.abc import Collection

from robustcmp.compare.displays.cells import change_with_interval
from robustcmp.compare.report import Report, tally_of
from robustcmp.compare.rules import rule_of
from robustcmp.findings.gates import GATES, NEED_CONFIRMATION
from robustcmp.findings.urgency import urgency
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.rows import Row, Status
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

_ANNOTATIONS = 10  # GitHub shows no more of one level for a step


def annotations(report: Report, failed: Collection[str]) -> str:
    """The worst rows: errors where they tripped one of the `failed` gates, and else warnings.

    No name enters a property, which has further escapes.
    """
    tally = tally_of(report)
    doubtful = [row for row in tally.unconfirmed if row.status is Status.SLOW]
    lines = []
    for title, rows, gates in (
        ("Broken", tally.broken, {"broken", "regression", "unknown"}),
        ("Regression", tally.slower, {"slow", "confirmed-slow", "regression"}),
        ("Unconfirmed slowdown", doubtful, {"slow"}),
    ):
        level = "warning" if gates.isdisjoint(failed) else "error"
        worst = sorted((row for row in rows if not row.accepted), key=urgency)
        lines += [
            f"::{level} title={title} {place} of {len(worst)}::{_message(row)}\n"
            for place, row in enumerate(worst[:_ANNOTATIONS], 1)
        ]
    return "".join(lines[:_ANNOTATIONS])


def step_outputs(report: Report) -> str:
    """Numbers only: workflows paste outputs into scripts, where a name could be a command."""
    counts = {gate: count(report) for gate, count in GATES.items()}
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
