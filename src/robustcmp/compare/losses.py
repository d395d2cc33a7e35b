"""States that the reference side timed and nobody judged, and `--allow-missing` to excuse them."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from robustcmp.compare.pairing.filters import matches_benchmark, matches_file, matches_name
from robustcmp.compare.report import Report
from robustcmp.findings.finding import LOSSES
from robustcmp.model.keys import program_of
from robustcmp.model.rows import Row, Unmatched
from robustcmp.support import units

_Lost = TypeVar("_Lost", Row, Unmatched)
_MOST_NAMED = 8


def allow_missing(report: Report, patterns: Sequence[str]) -> Report:
    """The report, in which the losses of these programs and benchmarks are accepted."""
    lost = set(map(id, report.tally.members(*LOSSES)))

    def excused(one: _Lost) -> _Lost:
        is_allowed = id(one) in lost and any(_matches(pattern, one) for pattern in patterns)
        return replace(one, accepted=True) if is_allowed else one

    rows, unmatched = tuple(map(excused, report.rows)), tuple(map(excused, report.unmatched))
    return replace(report, rows=rows, unmatched=unmatched)


def _matches(pattern: str, lost: Row | Unmatched) -> bool:
    return (
        matches_benchmark(pattern, lost.benchmark)
        or matches_name(pattern, _full_name(lost))
        or matches_file(pattern, lost.file or "")
    )


def _full_name(lost: Row | Unmatched) -> str:
    return f"{program_of(lost.file or '')}/{lost.benchmark}"


def excuse(report: Report) -> str | None:
    """A sentence with the options that excuse the report's losses, if it has any."""
    if not (lost := report.tally.members(*LOSSES)):
        return None
    names = dict.fromkeys(report.names.whole((one.file, one.benchmark)) for one in lost)
    named = names if len(names) <= _MOST_NAMED else ["*"]
    options = " ".join(f"--allow-missing={shlex.quote(name)}" for name in named)
    return (
        f"{units.count(len(names), 'benchmark')} lost times that the reference side has; "
        f"if that is meant, add {options}"
    )
