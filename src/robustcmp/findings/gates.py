"""The conditions that `--fail-on` can name."""

from collections.abc import Callable, Collection

from robustcmp.compare.report import Report, tally_of
from robustcmp.compare.rules import rule_of
from robustcmp.errors import RobustcmpError
from robustcmp.findings.tally import rows_among
from robustcmp.model.rows import Status

GATES: dict[str, Callable[[Report], int]] = {
    "regression": lambda report: len(report.confirmed_slow) + len(tally_of(report).broken),
    "broken": lambda report: len(tally_of(report).broken),
    "memory": lambda report: rows_among(tally_of(report).grown),
    "slow": lambda report: _unaccepted(report, Status.SLOW),
    "confirmed-slow": lambda report: len(report.confirmed_slow),
    "fast": lambda report: report.counts[Status.FAST],
    "ambiguous": lambda report: _unaccepted(report, Status.AMBG),
    "unknown": lambda report: report.counts[Status.UNKNOWN],
    "missing": lambda report: len(report.unmatched),
}
NEED_CONFIRMATION = ("confirmed-slow", "regression")  # which only a statistical rule can give


def _unaccepted(report: Report, status: Status) -> int:
    return sum(row.status is status and not row.accepted for row in report.rows)


def tripped(report: Report, gates: Collection[str]) -> dict[str, int]:
    """Each of these gates that trips, with the number of rows behind it."""
    for gate in NEED_CONFIRMATION:
        if gate in gates and not rule_of(report.settings).is_statistical:
            raise RobustcmpError(f"--fail-on {gate} needs a report of the bootstrap rule")
    return {gate: rows for gate in gates if (rows := GATES[gate](report))}
