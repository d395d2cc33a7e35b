"""The conditions that `--fail-on` can name."""

from collections.abc import Callable, Collection

from robustcmp.conclusions.outcome import Outcome
from robustcmp.errors import RobustcmpError
from robustcmp.model.rows import Status
from robustcmp.rules.registry import rule_of

GATES: dict[str, Callable[[Outcome], int]] = {
    "slow": lambda report: report.counts[Status.SLOW],
    "confirmed-slow": lambda report: len(report.confirmed_slow),
    "fast": lambda report: report.counts[Status.FAST],
    "ambiguous": lambda report: report.counts[Status.AMBG],
    "unknown": lambda report: report.counts[Status.UNKNOWN],
    "missing": lambda report: len(report.unmatched),
}


def tripped(report: Outcome, gates: Collection[str]) -> dict[str, int]:
    """Each of these gates that trips, with the number of rows behind it."""
    if "confirmed-slow" in gates and not rule_of(report.settings).is_statistical:
        raise RobustcmpError("--fail-on confirmed-slow needs a report of the bootstrap rule")
    return {gate: rows for gate in gates if (rows := GATES[gate](report))}
