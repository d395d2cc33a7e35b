"""What the runner of GitHub Actions reads: annotations in the log, and step outputs."""

from robustcmp.conclusions.gates import GATES, NEED_CONFIRMATION
from robustcmp.conclusions.outcome import Outcome
from robustcmp.conclusions.urgency import urgency
from robustcmp.model.naming import axes_caption, devices_of
from robustcmp.model.rows import Row, Status
from robustcmp.render.markdown.cells import change_with_interval
from robustcmp.rules.registry import rule_of
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

_ANNOTATIONS = 10  # GitHub shows no more of one level for a step


def annotations(report: Outcome, level: str) -> str:
    """The worst regressions. No name enters a property, which has further escapes."""
    slow = sorted((row for row in report.rows if row.status is Status.SLOW), key=urgency)
    return "".join(
        f"::{level} title=Regression {place} of {len(slow)}::{_message(row)}\n"
        for place, row in enumerate(slow[:_ANNOTATIONS], 1)
    )


def step_outputs(report: Outcome) -> str:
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
    return plain(f"{title}: {change_with_interval(row)}, {times} ({where})").replace("%", "%25")
