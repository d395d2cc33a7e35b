"""What a search through commits found, as plain data for its displays and its export."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from robustcmp.findings.finding import Finding
from robustcmp.model.rows import Row
from robustcmp.support import units
from robustcmp.support.escaping import plain, shorten

# What a row is known by from one pair of commits to the next.
RowKey: TypeAlias = tuple[str | None, str, str, int, int | None, str]

_SHORT_HASH = 12
_LONGEST_SUBJECT = 72
_NAMED_IN_HEADLINE = 3


def key_of(row: Row) -> RowKey:
    return row.file, row.benchmark, row.state, row.occurrence, row.cmp_device, row.timing


def short_hash(commit: str) -> str:
    return commit[:_SHORT_HASH]


class Cause(StrEnum):
    """Why a change was traced to a range, and to no single commit."""

    SKIPPED = "skipped"
    NOISE = "noise"
    GRADUAL = "gradual"
    BUDGET = "budget"


@dataclass(frozen=True, kw_only=True)
class Commit:
    commit: str  # the full hash
    subject: str
    is_merge: bool

    def __str__(self) -> str:
        return f"{short_hash(self.commit)} ({shorten(plain(self.subject), _LONGEST_SUBJECT)})"


@dataclass(frozen=True, kw_only=True)
class Culprit(Commit):
    """A commit that changed a time, as measured against its first parent."""

    parent: str
    findings: tuple[Finding[Row], ...]
    rows: tuple[Row, ...]  # those that it changed
    folder: str  # the run folder of that measurement


@dataclass(frozen=True, kw_only=True)
class CommitRange:
    """Commits among which a change lies."""

    parent: str  # that of the first
    commits: tuple[Commit, ...]  # oldest first
    cause: Cause
    rows: tuple[Row, ...]


@dataclass(frozen=True, kw_only=True)
class SkippedCommit(Commit):
    reason: str


@dataclass(frozen=True, kw_only=True)
class BisectOutcome:
    good: Commit
    bad: Commit
    searched: int  # the number of commits after the good one
    builds: int  # over all attempts, where the search was resumed
    ends_headline: str  # that of the two ends' comparison
    rows: tuple[Row, ...]  # those that clearly changed between the ends, and were followed
    culprits: tuple[Culprit, ...]  # oldest first
    ranges: tuple[CommitRange, ...]
    skipped: tuple[SkippedCommit, ...]
    warnings: tuple[str, ...]
    is_finished: bool

    @property
    def headline(self) -> str:
        """One sentence that names the culprits, or says why there is none."""
        parts = []
        if self.culprits:
            named = [str(culprit) for culprit in self.culprits[:_NAMED_IN_HEADLINE]]
            if more := len(self.culprits) - len(named):
                named.append(f"{more} more")
            parts.append(f"Found {units.count(len(self.culprits), 'culprit')}: {', '.join(named)}")
        if self.ranges:
            suspects = {one.commit for found in self.ranges for one in found.commits}
            rows = {key_of(row) for found in self.ranges for row in found.rows}
            start = "a further change" if self.culprits else "No commit named: a change"
            place = units.count(len(suspects), "commit")
            parts.append(f"{start} in {units.count(len(rows), 'row')} lies within {place}")
        if not self.is_finished:
            if not parts:
                parts.append("No commit named")
            parts.append("the budget ran out before the search ended")
        elif not parts:
            ends = " and ".join(short_hash(end.commit) for end in (self.good, self.bad))
            parts.append(f"No commit named: no time clearly changed between {ends}")
        return "; ".join(parts) + "."
